// SPDX-License-Identifier: GPL-2.0
/* Finds and lists USDT probes. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"
#include "symbols/elf.h"
#include "symbols/sites/binaries.h"
#include "symbols/sites/names.h"
#include "symbols/sites/stapsdt.h"

#define CHOICES_SHOWN 8

/* The sites of one provider and name in one binary. */
struct usdt {
	struct binary *binary;
	char *full_name; /* PROVIDER:NAME */
	const char *name;
	GArray *notes; /* struct stapsdt_note, of which only the arguments are kept as a string */
};

static int note_compare(const void *left, const void *right)
{
	const struct stapsdt_note *a = left, *b = right;
	const int order = strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);

	return order ?: COMPARE(a->address, b->address);
}

/* prelink moves the code but not the notes. Each note has where .stapsdt.base used to be. */
static void undo_prelink(const GElf_Shdr *base, struct stapsdt_note *note)
{
	const uint64_t moved = base->sh_addr && note->base ? base->sh_addr - note->base : 0;

	note->address += moved;
	note->semaphore += note->semaphore ? moved : 0;
}

static GArray *read_notes(const struct binary *binary)
{
	GArray *notes = array_of(struct stapsdt_note);
	size_t at = 0, owner, content;
	struct stapsdt_note note;
	GElf_Shdr header, base;
	GElf_Nhdr entry;
	Elf_Data *data = elf_getdata(elf_section_find(binary->elf, ".note.stapsdt", &header), NULL);

	if (!elf_section_find(binary->elf, ".stapsdt.base", &base))
		base.sh_addr = 0;
	while (data && data->d_buf && (at = gelf_getnote(data, at, &entry, &owner, &content))) {
		const char *bytes = data->d_buf;

		if (entry.n_type != STAPSDT_NOTE_TYPE || entry.n_namesz != sizeof("stapsdt") ||
		    memcmp(bytes + owner, "stapsdt", entry.n_namesz) != 0 ||
		    !stapsdt_parse_note(bytes + content, entry.n_descsz, &note))
			continue;
		/* The linker leaves the notes of the code that it discards, with a null address. */
		if (!note.address)
			continue;
		undo_prelink(&base, &note);
		g_array_append_val(notes, note);
	}
	g_array_sort(notes, note_compare);
	return notes;
}

static void usdt_free(void *data)
{
	struct usdt *usdt = data;

	array_for_each(const struct stapsdt_note, note, usdt->notes)
		g_free((char *)note->arguments);
	g_array_unref(usdt->notes);
	g_free(usdt->full_name);
	g_free(usdt);
}

/* The probes outlive libelf's copy of the section. */
static void add_note(struct usdt *usdt, struct stapsdt_note note)
{
	note.provider = note.name = NULL;
	note.arguments = g_strdup(note.arguments);
	g_array_append_val(usdt->notes, note);
}

static void *probes_load(struct binary *binary)
{
	GPtrArray *probes = g_ptr_array_new_with_free_func(usdt_free);
	g_autoptr(GArray) notes = read_notes(binary);
	struct usdt *usdt = NULL;

	array_for_each(const struct stapsdt_note, note, notes) {
		if (!usdt || strcmp(note[-1].provider, note->provider) != 0 ||
		    strcmp(note[-1].name, note->name) != 0) {
			usdt = g_new(struct usdt, 1);
			usdt->binary = binary;
			usdt->full_name = g_strconcat(note->provider, ":", note->name, NULL);
			usdt->name = usdt->full_name + strlen(note->provider) + 1;
			usdt->notes = array_of(struct stapsdt_note);
			g_ptr_array_add(probes, usdt);
		} else if (note[-1].address == note->address) {
			continue;
		}
		add_note(usdt, *note);
	}
	return probes;
}

static void probes_read(struct binary *binary)
{
	binary_table(binary, TABLE_USDT, probes_load, (GDestroyNotify)g_ptr_array_unref);
}

static GPtrArray *probes_of(const GPtrArray *binaries)
{
	GPtrArray *probes = g_ptr_array_new();

	pointers_for_each(const struct binary, binary, binaries)
		g_ptr_array_extend(probes, binary->tables[TABLE_USDT].data, NULL, NULL);
	return probes;
}

/* DTrace spells "__" as "-". */
static char *without_dashes(const char *name)
{
	g_auto(GStrv) words = g_strsplit(name, "-", -1);

	return g_strjoinv("__", words);
}

static bool is_named(const struct usdt *usdt, const char *wanted)
{
	g_autofree char *name = without_dashes(strchr(wanted, ':') ? usdt->full_name : usdt->name);

	return !strcmp(name, wanted);
}

static void suggest_probe(const struct usdt *usdt, bool with_file)
{
	g_autofree char *name = g_strconcat("usdt:", usdt->full_name, NULL);

	name_suggest(name, with_file ? usdt->binary->label : NULL, NULL);
}

static int refuse_unknown(const struct binaries *binaries, const GPtrArray *selected,
			  const GPtrArray *probes, const char *name)
{
	const struct binary *first = selected->pdata[0];
	g_autofree char *quoted = shell_quote_if_needed(first->path);
	g_autofree char *where = binaries_describe(selected);
	struct nearest nearest = nearest_to(name);

	note("no USDT probe is named %s in %s%s", name, where,
	     probes->len ? "" : ": there are none at all");
	binaries_note_unread(binaries);
	pointers_for_each(const struct usdt, usdt, probes)
		nearest_offer(&nearest, usdt->full_name, usdt);
	for (unsigned int i = 0; i < nearest.count; i++)
		suggest_probe(nearest.best[i].item, false);
	if (probes->len && !nearest.count)
		suggest("markrec list usdt %s", quoted);
	nearest_release(&nearest);
	return -ENOENT;
}

static int refuse_ambiguous(const GPtrArray *matches, const char *name)
{
	note("%s is ambiguous: %u providers or files have such a USDT probe", name, matches->len);
	for (unsigned int i = 0; i < MIN(matches->len, CHOICES_SHOWN); i++)
		suggest_probe(matches->pdata[i], true);
	return -EINVAL;
}

/* Nothing else shows that a note's address starts an instruction. */
static bool is_nop(const struct binary *binary, uint64_t address)
{
	const char *nop = binary->machine == EM_X86_64 ? "\x90" : "\x1f\x20\x03\xd5";
	g_autofree void *code = binary_read(binary, address, strlen(nop));

	return code && !memcmp(code, nop, strlen(nop));
}

static int add_site(const struct usdt *usdt, const struct stapsdt_note *note, GArray *sites)
{
	struct site site = { .role = SITE_POINT, .arguments = note->arguments };
	const struct binary *binary = usdt->binary;

	if (!binary_offset_of(binary, note->address, 1, PF_X, &site.offset) ||
	    !is_nop(binary, note->address))
		return fail(-ENOEXEC,
			    "cannot probe %s in %s: there is no nop at its address, 0x%" PRIx64,
			    usdt->full_name, binary->path, note->address);
	if (note->semaphore &&
	    !binary_offset_of(binary, note->semaphore, sizeof(uint16_t), PF_W, &site.semaphore))
		return fail(
			-ENOEXEC,
			"cannot probe %s in %s: its semaphore is not in the file's writable data",
			usdt->full_name, binary->path);
	g_array_append_val(sites, site);
	return 0;
}

static int add_target(struct binaries *binaries, const struct usdt *usdt, GPtrArray *targets)
{
	g_autoptr(GArray) sites = array_of(struct site);

	if (!binary_use(usdt->binary))
		return fail(-ENOENT, "cannot probe %s: %s", usdt->binary->path,
			    usdt->binary->problem);
	array_for_each(const struct stapsdt_note, note, usdt->notes) {
		const int err = add_site(usdt, note, sites);

		if (err)
			return err;
	}
	g_ptr_array_add(targets, binaries_add_target(binaries, usdt->binary, usdt->name,
						     g_steal_pointer(&sites)));
	return 0;
}

int sites_find_usdt(struct binaries *binaries, const char *provider_and_name, const char *file,
		    GPtrArray *targets)
{
	g_autoptr(GPtrArray) selected = binaries_select(binaries, file, probes_read);
	g_autofree char *wanted = without_dashes(provider_and_name);
	g_autoptr(GPtrArray) matches = g_ptr_array_new();
	g_autoptr(GPtrArray) probes = NULL;

	if (!selected)
		return -ENOENT;
	probes = probes_of(selected);
	pointers_for_each(struct usdt, usdt, probes)
		if (is_named(usdt, wanted))
			g_ptr_array_add(matches, usdt);

	if (!matches->len)
		return refuse_unknown(binaries, selected, probes, wanted);
	if (matches->len > 1)
		return refuse_ambiguous(matches, provider_and_name);
	return add_target(binaries, matches->pdata[0], targets);
}

/* The types are the first site's. A "?" follows one that tracefs cannot fetch there. */
static char *describe(const struct usdt *usdt)
{
	const char *arguments = array_at(struct stapsdt_note, usdt->notes, 0)->arguments;
	GString *text = g_string_new(NULL);
	struct operand operand;

	g_string_printf(text, "%u site%s", usdt->notes->len, usdt->notes->len == 1 ? "" : "s");
	for (int i = 0; stapsdt_next_argument(usdt->binary->machine, &arguments, &operand); i++)
		g_string_append_printf(text, "%s arg%d:%c%d%s", i ? "" : ",", i,
				       operand.is_float	 ? 'f' :
				       operand.is_signed ? 's' :
							   'u',
				       operand.size * CHAR_BIT, operand.problem ? "?" : "");
	return g_string_free(text, FALSE);
}

int sites_list_usdt(struct binaries *binaries, const char *glob, listed_probe_fn take,
		    void *context)
{
	g_autoptr(GPtrArray) selected = binaries_select(binaries, NULL, probes_read);
	g_autoptr(GPtrArray) probes = selected ? probes_of(selected) : g_ptr_array_new();

	pointers_for_each(const struct usdt, usdt, probes) {
		g_autofree char *remark = NULL;

		if (fnmatch(glob, usdt->name, 0) && fnmatch(glob, usdt->full_name, 0))
			continue;
		remark = describe(usdt);
		take(context,
		     &(struct listed_probe){ usdt->full_name, usdt->binary->label, remark });
	}
	if (!selected)
		return -ENOENT;
	binaries_note_unread(binaries);
	return 0;
}
