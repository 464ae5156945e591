// SPDX-License-Identifier: GPL-2.0
/* The checks of the module and its device. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perfmark.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "doctor/checks.h"
#include "host/module.h"

/* As in module/compat.h. */
#define OLDEST_KERNEL "6.1"

/* Looks in the list that modprobe reads. */
static bool is_installed(const char *release)
{
	g_autofree char *path = g_strdup_printf("/lib/modules/%s/modules.dep", release);
	g_autofree char *modules = NULL;

	return g_file_get_contents(path, &modules, NULL, NULL) && strstr(modules, "/perfmark.ko");
}

bool doctor_kernel_takes_module(void)
{
	struct utsname kernel;

	return uname(&kernel) || strverscmp(kernel.release, OLDEST_KERNEL) >= 0;
}

enum health doctor_check_module(void)
{
	struct utsname kernel;

	if (module_is_loaded()) {
		note("perfmark is loaded");
		return HEALTH_OK;
	}

	uname(&kernel);
	if (!doctor_kernel_takes_module()) {
		note("Linux %s is too old for the module, which needs " OLDEST_KERNEL
		     ": markers go over rings, without --count",
		     kernel.release);
		return HEALTH_LIMITED;
	}
	note("perfmark is not loaded: markers go over rings, without --count or their stacks");
	if (is_installed(kernel.release))
		suggest("sudo modprobe perfmark");
	else
		suggest("installing linux-headers-%s and perfmark-dkms, then sudo modprobe perfmark",
			kernel.release);
	return HEALTH_LIMITED;
}

static void explain_open(int err)
{
	/* Such as "10:123". */
	g_autofree char *number = sysfs_read("class/misc/perfmark/dev");

	note("cannot open " PERFMARK_DEVICE ": %s", g_strerror(-err));
	if (err == -EACCES)
		suggest("joining the group that owns it, or sudo chmod 666 " PERFMARK_DEVICE);
	if (err == -ENOENT && number)
		suggest("sudo mknod -m 666 " PERFMARK_DEVICE " c %s",
			g_strdelimit(number, ":", ' '));
	if (err != -EACCES)
		suggest("for a container, docker run --device " PERFMARK_DEVICE);
}

static enum health check_version(int fd)
{
	struct perfmark_version version = { .size = sizeof(version) };

	if (ioctl(fd, PERFMARK_IOC_VERSION, &version)) {
		note(PERFMARK_DEVICE " is not the module's device: %m");
		suggest("sudo rm " PERFMARK_DEVICE
			" && sudo rmmod perfmark && sudo modprobe perfmark");
		return HEALTH_FAILED;
	}
	if (version.abi < PERFMARK_ABI_VERSION) {
		note("the loaded module has ABI version %u, and this markrec has %u", version.abi,
		     PERFMARK_ABI_VERSION);
		suggest("sudo rmmod perfmark && sudo modprobe perfmark");
		return HEALTH_LIMITED;
	}
	note(PERFMARK_DEVICE " answers, with ABI version %u", version.abi);
	return HEALTH_OK;
}

enum health doctor_check_device(void)
{
	enum health health;
	int fd;

	if (!module_is_loaded()) {
		note("the device exists only while the module is loaded");
		return HEALTH_UNKNOWN;
	}

	fd = open(PERFMARK_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0) {
		explain_open(-errno);
		return HEALTH_FAILED;
	}
	health = check_version(fd);
	close(fd);
	return health;
}
