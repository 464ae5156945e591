// SPDX-License-Identifier: GPL-2.0
/* The read-only page that lets programs skip the system call while nobody listens. */
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/perfmark.h>
#include <linux/spinlock.h>

#include "compat.h"
#include "listeners.h"

static DEFINE_SPINLOCK(listeners_lock);

/* Kept beside the page, because the tracepoint can be switched on before the module's init. */
static u32 listeners_count;
static struct perfmark_listeners *listeners_page;

static void listeners_publish(void)
{
	lockdep_assert_held(&listeners_lock);

	if (listeners_page)
		WRITE_ONCE(listeners_page->count, listeners_count);
}

static void listeners_adjust(int delta)
{
	spin_lock(&listeners_lock);
	listeners_count += delta;
	listeners_publish();
	spin_unlock(&listeners_lock);
}

static void listeners_set_page(struct perfmark_listeners *page)
{
	spin_lock(&listeners_lock);
	listeners_page = page;
	listeners_publish();
	spin_unlock(&listeners_lock);
}

void perfmark_listeners_add(void)
{
	listeners_adjust(1);
}

void perfmark_listeners_remove(void)
{
	listeners_adjust(-1);
}

/* The mapping holds the file, and so the module and the page. */
int perfmark_listeners_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	if (vma->vm_pgoff || vma_pages(vma) != 1 || !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;

	/* Without VM_MAYWRITE, neither mprotect() nor ptrace can make it writable. */
	vm_flags_clear(vma, VM_MAYWRITE);
	vm_flags_set(vma, VM_DONTDUMP);

	/* A PFN mapping also refuses MADV_DONTNEED, after which a read would raise SIGBUS. */
	return remap_pfn_range(vma, vma->vm_start, page_to_pfn(virt_to_page(listeners_page)),
			       PAGE_SIZE, vma->vm_page_prot);
}

int __init perfmark_listeners_init(void)
{
	unsigned long page = get_zeroed_page(GFP_KERNEL);

	if (!page)
		return -ENOMEM;

	listeners_set_page((struct perfmark_listeners *)page);
	return 0;
}

void perfmark_listeners_exit(void)
{
	unsigned long page = (unsigned long)listeners_page;

	listeners_set_page(NULL);
	free_page(page);
}
