/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_LIB_DEVICE_H
#define PERFMARK_LIB_DEVICE_H

#include <linux/perfmark.h>
#include <stdbool.h>
#include <stdint.h>

const uint32_t *perfmark_device_listeners(void);

/* These take what that returned. The second gives a 1 whose address differs from it in one byte. */
bool perfmark_device_is_present(const uint32_t *word);
const uint32_t *perfmark_device_always(const uint32_t *word);

int perfmark_device_emit(const struct perfmark_marker *marker);

/* Moves a descriptor clear of the numbers that programs expect. Returns the new one, or -EMFILE. */
int perfmark_descriptor_move(int fd);

#endif
