/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: this machine, as this user sees it.
 * Out: a health for each check, with its findings queued by note() and its fixes by suggest().
 * Called by: cmd/doctor.c, which has the table of checks.
 *
 * Where possible a check tries what a recording would do, since a sysctl alone says nothing of
 * capabilities or of a sandbox.
 */
#ifndef MARKREC_DOCTOR_CHECKS_H
#define MARKREC_DOCTOR_CHECKS_H

#include <stdbool.h>

enum health {
	HEALTH_OK,
	HEALTH_UNKNOWN, /* an earlier finding prevents this check */
	HEALTH_LIMITED, /* recordings work, with less in them */
	HEALTH_FAILED,
};

/* Whether the running kernel is new enough for the module. */
bool doctor_kernel_takes_module(void);

enum health doctor_check_module(void);
enum health doctor_check_device(void);
enum health doctor_check_secure_boot(void);

enum health doctor_check_paranoid(void);
enum health doctor_check_pmu(void);
enum health doctor_check_memory(void);

#endif
