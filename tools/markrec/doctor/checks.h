/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What this user can record on this machine. Each check queues what it found with note(), and
 * each mend with suggest(). Where it can, it tries what a recording would do: a setting alone says
 * nothing of capabilities or of a sandbox.
 */
#ifndef MARKREC_DOCTOR_CHECKS_H
#define MARKREC_DOCTOR_CHECKS_H

#include <stdbool.h>

enum health {
	HEALTH_OK,
	HEALTH_UNKNOWN, /* an earlier finding is in the way */
	HEALTH_LIMITED, /* recordings work, with less in them */
	HEALTH_FAILED,
};

bool doctor_module_is_loaded(void);

enum health doctor_check_module(void);
enum health doctor_check_device(void);
enum health doctor_check_secure_boot(void);

enum health doctor_check_paranoid(void);
enum health doctor_check_pmu(void);
enum health doctor_check_memory(void);

#endif
