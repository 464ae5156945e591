// SPDX-License-Identifier: GPL-2.0
/* Whether the kernel takes only signed modules, and what else its lockdown forbids. */
#include <stdint.h>
#include <string.h>

#include "base/diagnostic.h"
#include "doctor/checks.h"
#include "host/module.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

/* An EFI variable's file starts with its attributes. */
static bool secure_boot_is_on(void)
{
	g_autofree char *bytes = NULL;
	gsize size;

	return g_file_get_contents(SECURE_BOOT, &bytes, &size, NULL) && size > sizeof(uint32_t) &&
	       bytes[sizeof(uint32_t)];
}

static bool sysfs_contains(const char *path, const char *word)
{
	g_autofree char *text = sysfs_read("%s", path);

	return text && strstr(text, word);
}

/* Returns NULL if the kernel takes unsigned modules. */
static const char *why_signatures_are_needed(void)
{
	if (secure_boot_is_on())
		return "Secure Boot is on";
	if (sysfs_contains("kernel/security/lockdown", "[integrity]"))
		return "the kernel is locked down";
	if (sysfs_contains("module/module/parameters/sig_enforce", "Y"))
		return "module.sig_enforce is set";
	return NULL;
}

enum health doctor_check_secure_boot(void)
{
	const char *reason = why_signatures_are_needed();

	if (sysfs_contains("kernel/security/lockdown", "[confidentiality]")) {
		note("lockdown=confidentiality forbids unsigned modules, and profiling the kernel");
		suggest("booting with lockdown=integrity");
		return HEALTH_LIMITED;
	}
	if (!reason) {
		note("neither Secure Boot nor lockdown asks for signed modules");
		return HEALTH_OK;
	}
	if (!doctor_kernel_takes_module()) {
		note("%s, which rings do not mind", reason);
		return HEALTH_OK;
	}
	if (module_is_loaded()) {
		note("%s, and the module is loaded", reason);
		return HEALTH_OK;
	}
	note("%s, so the module loads only if an enrolled key has signed it", reason);
	suggest("sudo mokutil --import /var/lib/dkms/mok.pub (the key of DKMS), and a reboot");
	return HEALTH_LIMITED;
}
