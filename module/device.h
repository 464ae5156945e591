/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_DEVICE_H
#define PERFMARK_DEVICE_H

#include <linux/types.h>

struct file;

bool perfmark_device_owns(const struct file *file);
int perfmark_device_register(void);
void perfmark_device_unregister(void);

#endif
