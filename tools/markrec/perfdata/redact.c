// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "perfdata/redact.h"

#define KEY_SIZE 32

/* Letters alone, since reports treat a text's digits as a number that varies. They hold 61 bits. */
#define TOKEN_LEN 13

/* Most recordings repeat a few texts, and hashing one takes far longer than looking it up. */
#define MAX_KNOWN 16384

struct redactor {
	GHmac *keyed;
	GHashTable *known; /* GBytes -> token */
	char label[2 * (TOKEN_LEN + 1)];
};

/* Two runs may race, so the key gets its name only when it is whole, and never replaces another. */
static int key_create(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *partial = g_strconcat(path, ".XXXXXX", NULL);
	uint8_t key[KEY_SIZE];
	int fd, err = 0;

	if (g_mkdir_with_parents(directory, 0700) || getentropy(key, sizeof(key)))
		return -errno;
	fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	errno = ENOSPC;
	if (write(fd, key, sizeof(key)) != sizeof(key) || (link(partial, path) && errno != EEXIST))
		err = -errno;
	close(fd);
	unlink(partial);
	return err;
}

static GHmac *key_load(const char *path)
{
	const int err = access(path, F_OK) ? key_create(path) : 0;
	g_autoptr(GError) error = NULL;
	g_autofree char *key = NULL;
	size_t size;

	if (err)
		note("cannot create the key for redaction, %s: %s", path, g_strerror(-err));
	else if (!g_file_get_contents(path, &key, &size, &error))
		note("cannot read the key for redaction: %s", error->message);
	else if (size < KEY_SIZE)
		note("the key for redaction, %s, is shorter than %d bytes", path, KEY_SIZE);
	else
		return g_hmac_new(G_CHECKSUM_SHA256, (const uint8_t *)key, size);
	suggest("another directory in XDG_CONFIG_HOME");
	return NULL;
}

static void text_free(void *text)
{
	g_bytes_unref(text);
}

struct redactor *redactor_new(void)
{
	g_autofree char *path =
		g_build_filename(g_get_user_config_dir(), "markrec", "redaction-key", NULL);
	GHmac *keyed = key_load(path);
	struct redactor *redactor = keyed ? g_new0(struct redactor, 1) : NULL;

	if (redactor) {
		redactor->keyed = keyed;
		redactor->known =
			g_hash_table_new_full(g_bytes_hash, g_bytes_equal, text_free, g_free);
	}
	return redactor;
}

void redactor_free(struct redactor *redactor)
{
	if (!redactor)
		return;

	g_hash_table_unref(redactor->known);
	g_hmac_unref(redactor->keyed);
	g_free(redactor);
}

static char *token_make(const struct redactor *redactor, const char *text, size_t len)
{
	g_autoptr(GHmac) hmac = g_hmac_copy(redactor->keyed);
	char *token = g_malloc0(TOKEN_LEN + 1);
	uint8_t digest[32];
	size_t size = sizeof(digest);

	g_hmac_update(hmac, (const uint8_t *)text, (ssize_t)len);
	g_hmac_get_digest(hmac, digest, &size);
	for (int i = 0; i < TOKEN_LEN; i++)
		token[i] = (char)('a' + digest[i] % 26);
	return token;
}

const char *redact_text(struct redactor *redactor, const char *text, size_t len)
{
	g_autoptr(GBytes) key = g_bytes_new(text, len);
	char *token = len ? g_hash_table_lookup(redactor->known, key) : "";

	if (token)
		return token;
	if (g_hash_table_size(redactor->known) == MAX_KNOWN)
		g_hash_table_remove_all(redactor->known);
	token = token_make(redactor, text, len);
	g_hash_table_insert(redactor->known, g_steal_pointer(&key), token);
	return token;
}

static void redact_label(struct redactor *redactor, struct marker *marker, size_t key_len,
			 const char *value, size_t value_len)
{
	char *end = stpcpy(redactor->label, redact_text(redactor, marker->text, key_len));

	marker->kind = PERFMARK_KIND_LABEL;
	marker->value = (uint64_t)(end - redactor->label);
	*end++ = '=';
	stpcpy(end, redact_text(redactor, value, value_len));
	marker->text = redactor->label;
}

void redact_marker(struct redactor *redactor, struct marker *marker)
{
	const size_t key_len = MIN(marker->value, marker->text_len);
	const size_t skip = MIN(key_len + 1, marker->text_len);
	char number[sizeof("18446744073709551615")];

	if (marker_is_system_gauge(marker))
		return;
	if (marker->kind == PERFMARK_KIND_LABEL)
		redact_label(redactor, marker, key_len, marker->text + skip,
			     marker->text_len - skip);
	else if (marker->kind == PERFMARK_KIND_LABEL_U64)
		redact_label(redactor, marker, marker->text_len, number,
			     (size_t)g_snprintf(number, sizeof(number), "%" PRIu64, marker->value));
	else
		marker->text = redact_text(redactor, marker->text, marker->text_len);
	marker->text_len = strlen(marker->text);
}

static void replace(struct redactor *redactor, char **text)
{
	g_autofree char *old = *text;

	*text = g_strdup(redact_text(redactor, old, strlen(old)));
}

void redact_header(struct redactor *redactor, struct header *header)
{
	for (char **word = header->command; word && *word; word++)
		replace(redactor, word);
	array_for_each(struct keep_rule, rule, header->keep_rules)
		replace(redactor, &rule->span);
}
