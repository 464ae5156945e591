// SPDX-License-Identifier: GPL-2.0
/* /dev/perfmark: takes arguments from user space. An open file holds no state. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/perfmark.h>
#include <linux/uaccess.h>

#include "device.h"
#include "listeners.h"
#include "marker.h"

static_assert(sizeof(struct perfmark_marker) == PERFMARK_MARKER_SIZE_VER1);
static_assert(sizeof(struct perfmark_version) == PERFMARK_VERSION_SIZE_VER1);

/* Returns the size field that starts every argument, or an error. */
static int device_argument_size(const u32 __user *field, u32 min)
{
	u32 size;

	if (get_user(size, field))
		return -EFAULT;
	if (size > PERFMARK_STRUCT_MAX)
		return -E2BIG;
	return size < min ? -EINVAL : size;
}

static int device_mark(const struct perfmark_marker __user *arg)
{
	struct perfmark_marker marker;
	int size, err;

	size = device_argument_size(&arg->size, PERFMARK_MARKER_SIZE_VER1);
	if (size < 0)
		return size;

	err = copy_struct_from_user(&marker, sizeof(marker), arg, size);
	if (err)
		return err;

	return perfmark_marker_emit(&marker);
}

static int device_version(struct perfmark_version __user *arg)
{
	const struct perfmark_version version = {
		.size = sizeof(version),
		.abi = PERFMARK_ABI_VERSION,
		.text_max = PERFMARK_TEXT_MAX,
		.kinds = PERFMARK_KIND_COUNT,
		.flags = PERFMARK_FLAGS_ALL,
		.marker_size = sizeof(struct perfmark_marker),
	};
	int size = device_argument_size(&arg->size, PERFMARK_VERSION_SIZE_VER1);

	if (size < 0)
		return size;

	return copy_to_user(arg, &version, sizeof(version)) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case PERFMARK_IOC_MARK:
		if (!(file->f_mode & FMODE_WRITE))
			return -EBADF;
		return device_mark((const void __user *)arg);
	case PERFMARK_IOC_VERSION:
		return device_version((void __user *)arg);
	default:
		return -ENOTTY;
	}
}

/* One write is one plain marker. The newline that echo adds is not part of it. */
static ssize_t device_write(struct file *file, const char __user *text, size_t count, loff_t *pos)
{
	struct perfmark_marker marker = {
		.kind = PERFMARK_KIND_MARK,
		.text = (uintptr_t)text,
	};
	char last;
	int err;

	if (!count)
		return 0;
	if (count > PERFMARK_TEXT_MAX + 1)
		return -E2BIG;
	if (get_user(last, text + count - 1))
		return -EFAULT;

	marker.text_len = last == '\n' ? count - 1 : count;
	err = perfmark_marker_emit(&marker);
	return err ? err : (ssize_t)count;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	/* Without a file position, threads that share the descriptor share no lock. */
	.open = stream_open,
	.write = device_write,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = perfmark_listeners_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "perfmark",
	.fops = &device_fops,
	/* A marker reaches only those who may already profile its emitter. */
	.mode = 0666,
};

bool perfmark_device_owns(const struct file *file)
{
	return file->f_op == &device_fops;
}

int __init perfmark_device_register(void)
{
	return misc_register(&device);
}

void perfmark_device_unregister(void)
{
	misc_deregister(&device);
}
