/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_LIB_DEVICE_H
#define PERFMARK_LIB_DEVICE_H

#include <linux/perfmark.h>
#include <stdint.h>

const uint32_t *perfmark_device_listeners(void);
int perfmark_device_emit(const struct perfmark_marker *marker);

/* Moves one of our descriptors out of the program's way. Returns its number, or -EMFILE. */
int perfmark_descriptor_move(int fd);

#endif
