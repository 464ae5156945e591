// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "record/probes/hit.h"

/* Both of our architectures are little-endian. */
static uint64_t load(const struct hit *hit, size_t offset, size_t size)
{
	uint64_t value = 0;

	offset += hit->probe->fields_at;
	if (offset + size <= hit->raw_size)
		memcpy(&value, hit->raw + offset, size);
	return value;
}

static uint64_t number_of(const struct hit *hit, const struct field *field)
{
	const uint64_t sign =
		field->is_signed && field->size ? UINT64_C(1) << (field->size * 8 - 1) : 0;

	return (load(hit, field->offset, field->size) ^ sign) - sign;
}

uint64_t hit_value(const struct hit *hit, const struct action *action)
{
	array_for_each(const struct field, field, action->fields)
		if (field->arg->use != ARG_LABEL)
			return number_of(hit, field);
	return 0;
}

/* Returns the length of a text that was cut, without a last character that lacks some bytes. */
static size_t whole_characters(const char *text, size_t len)
{
	const char *last = g_utf8_find_prev_char(text, text + len);
	const gunichar partial = (gunichar)-2;

	return last && g_utf8_get_char_validated(last, text + len - last) == partial ?
		       (size_t)(last - text) :
		       len;
}

/* Appends the field's text to the label's, which has room for PROBE_TEXT_SIZE more bytes. */
static void add_text(const struct hit *hit, const struct field *field, struct marker *label,
		     char *to)
{
	size_t offset = (size_t)hit->probe->fields_at + field->offset, size = field->size, len;
	const char *text;

	if (field->form == FIELD_POINTED_CHARS &&
	    !load(hit, field->offset - sizeof(uint64_t), sizeof(uint64_t))) {
		label->text_len += (size_t)(stpcpy(to, "(null)") - to);
		return;
	}
	if (field->form == FIELD_DATA_LOC || field->form == FIELD_REL_LOC) {
		const uint64_t place = load(hit, field->offset, sizeof(uint32_t));

		offset = (place & UINT16_MAX) +
			 (field->form == FIELD_REL_LOC ? offset + sizeof(uint32_t) : 0);
		size = place >> 16;
	}
	if (offset + size > hit->raw_size)
		return;

	text = (const char *)hit->raw + offset;
	len = strnlen(text, MIN(size, PROBE_TEXT_SIZE));
	if (len == PROBE_TEXT_SIZE) {
		len = whole_characters(text, len);
		label->flags |= PERFMARK_FLAG_TRUNCATED;
	}
	memcpy(to, text, len);
	label->text_len += len;
}

static void write_label(struct marker_writer *out, const struct hit *hit, const struct field *field,
			struct marker label)
{
	const uint64_t number = field->form == FIELD_NUMBER ? number_of(hit, field) : 0;
	const size_t key_len = strlen(field->arg->key);
	char text[MAX_PROBE_NAME + 1 + PROBE_TEXT_SIZE], *rest = text + key_len + 1;

	/* A label's number is unsigned, so a negative one is written as text. */
	if (field->form == FIELD_NUMBER && !(field->is_signed && (int64_t)number < 0)) {
		label.kind = PERFMARK_KIND_LABEL_U64;
		label.value = number;
		label.text = field->arg->key;
		label.text_len = key_len;
		marker_writer_add(out, &hit->origin, &label);
		return;
	}

	*(char *)mempcpy(text, field->arg->key, key_len) = '=';
	label.kind = PERFMARK_KIND_LABEL;
	label.value = key_len;
	label.text = text;
	label.text_len = key_len + 1;
	if (field->form == FIELD_NUMBER)
		label.text_len +=
			(size_t)snprintf(rest, PROBE_TEXT_SIZE, "%" PRId64, (int64_t)number);
	else
		add_text(hit, field, &label, rest);
	marker_writer_add(out, &hit->origin, &label);
}

static inline void write_labels(struct marker_writer *out, const struct hit *hit,
				const struct action *action, uint64_t id)
{
	const bool is_async = action->span->spec->is_async;

	array_for_each(const struct field, field, action->fields)
		if (field->arg->use == ARG_LABEL)
			write_label(out, hit, field,
				    (struct marker){ .flags = is_async ? MARKER_FLAG_PAIRED : 0,
						     .caller = hit->address,
						     .end_ns = is_async ? id : 0 });
}

static inline void write_named(struct marker_writer *out, const struct hit *hit,
			       const struct instance_key *key, enum perfmark_kind kind,
			       uint16_t flags)
{
	const struct marker marker = {
		.kind = kind,
		.flags = flags | (key->serial ? MARKER_FLAG_PAIRED : 0),
		.value = kind == PERFMARK_KIND_END ? 0 : key->value,
		.caller = hit->address,
		.end_ns = key->serial,
		.text = key->span->name,
		.text_len = key->span->name_len,
	};

	marker_writer_add(out, &hit->origin, &marker);
}

void hit_write_mark(struct marker_writer *out, const struct hit *hit, const struct action *action)
{
	write_named(out, hit, &(struct instance_key){ action->span, 0, hit_value(hit, action) },
		    PERFMARK_KIND_MARK, 0);
	write_labels(out, hit, action, 0);
}

void hit_write_begin(struct marker_writer *out, const struct hit *hit, const struct action *action,
		     const struct instance_key *key)
{
	write_named(out, hit, key, key->serial ? PERFMARK_KIND_BEGIN : PERFMARK_KIND_ASYNC_BEGIN,
		    0);
	write_labels(out, hit, action, key->value);
}

void hit_write_end(struct marker_writer *out, const struct hit *hit, const struct action *action,
		   const struct instance_key *key, uint16_t flags)
{
	if (action)
		write_labels(out, hit, action, key->value);
	write_named(out, hit, key, key->serial ? PERFMARK_KIND_END : PERFMARK_KIND_ASYNC_END,
		    flags);
}
