/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_LISTENERS_H
#define PERFMARK_LISTENERS_H

struct file;
struct vm_area_struct;

int perfmark_listeners_init(void);
void perfmark_listeners_exit(void);
void perfmark_listeners_add(void);
void perfmark_listeners_remove(void);
int perfmark_listeners_mmap(struct file *file, struct vm_area_struct *vma);

#endif
