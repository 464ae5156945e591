// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/cursor.h"
#include "symbols/kallsyms.h"

#define NAME_SIZE 512 /* the kernel's KSYM_NAME_LEN */
#define NOTE_ALIGN(size) (((uint64_t)(size) + 3) & ~UINT64_C(3))

/* "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
struct kallsyms_line {
	uint64_t address;
	char type;
	char name[NAME_SIZE];
	const char *module;
	size_t module_len;
};

static struct build_id build_id_in_notes(const char *path)
{
	g_autofree char *notes = NULL;
	struct build_id id = {};
	struct cursor in;
	size_t size;

	if (!g_file_get_contents(path, &notes, &size, NULL))
		return id;

	for (in = cursor_over(notes, size); cursor_left(&in) && !id.size;) {
		const char *owner, *value;
		Elf64_Nhdr head;

		cursor_copy(&in, &head, sizeof(head));
		owner = cursor_take(&in, NOTE_ALIGN(head.n_namesz));
		value = cursor_take(&in, NOTE_ALIGN(head.n_descsz));
		if (owner && value && head.n_type == NT_GNU_BUILD_ID &&
		    head.n_namesz == sizeof(ELF_NOTE_GNU) && !strcmp(owner, ELF_NOTE_GNU)) {
			id.size = (uint8_t)MIN(head.n_descsz, BUILD_ID_MAX);
			memcpy(id.bytes, value, id.size);
		}
	}
	return id;
}

struct build_id kernel_build_id(void)
{
	return build_id_in_notes("/sys/kernel/notes");
}

struct build_id kernel_module_build_id(const struct kernel_module *module)
{
	g_autofree char *path = g_strdup_printf("/sys/module/%.*s/notes/.note.gnu.build-id",
						(int)strlen(module->name) - 2, module->name + 1);

	return build_id_in_notes(path);
}

/* Returns where the next line starts, or NULL if the text is not a kallsyms line. */
static const char *line_parse(const char *text, struct kallsyms_line *line)
{
	size_t len;
	char *at;

	line->address = strtoull(text, &at, 16);
	if (at[0] != ' ' || !at[1] || at[2] != ' ')
		return NULL;
	line->type = at[1];
	at += 3;

	len = strcspn(at, "\t\n");
	*(char *)mempcpy(line->name, at, MIN(len, NAME_SIZE - 1)) = '\0';
	at += len + (at[len] == '\t');

	line->module = at;
	line->module_len = strcspn(at, "\n");
	at += line->module_len;
	return at + (*at == '\n');
}

/* Reading stops at the symbol, and reference symbols such as _text come early in the file. */
uint64_t kallsyms_address(const char *path, const char *name)
{
	FILE *file = fopen(path, "re");
	struct kallsyms_line line;
	char text[2 * NAME_SIZE];
	bool found = false;

	if (!file)
		return 0;
	while (!found && fgets(text, sizeof(text), file))
		found = line_parse(text, &line) && !strcmp(line.name, name);
	fclose(file);
	return found ? line.address : 0;
}

uint64_t kernel_symbol_address(const char *name)
{
	return kallsyms_address(KALLSYMS, name);
}

/* A line is "NAME SIZE USERS DEPENDANTS STATE ADDRESS". */
GArray *kernel_modules(void)
{
	GArray *modules = array_of(struct kernel_module);
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;

	if (!g_file_get_contents("/proc/modules", &text, NULL, NULL))
		return modules;

	lines = g_strsplit(text, "\n", 0);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", 0);
		struct kernel_module module;

		if (g_strv_length(words) < 6)
			continue;
		g_snprintf(module.name, sizeof(module.name), "[%s]", words[0]);
		module.size = strtoull(words[1], NULL, 10);
		module.start = strtoull(words[5], NULL, 16);
		g_array_append_val(modules, module);
	}
	return modules;
}

char *kallsyms_read(const char *path)
{
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

void kallsyms_load(const char *text, const char *module, uint64_t base, struct symtab *symtab)
{
	const size_t module_len = strlen(module);
	struct kallsyms_line line;

	for (text = line_parse(text, &line); text; text = line_parse(text, &line)) {
		struct symbol symbol = { .start = line.address - base, .name = line.name };

		if (line.module_len != module_len || memcmp(line.module, module, module_len) != 0 ||
		    line.address < base || !strchr("TtWw", line.type) || line.name[0] == '$')
			continue;
		if (line.type == 'T' || line.type == 't')
			symbol.binding = line.type == 'T' ? SYMBOL_GLOBAL : SYMBOL_LOCAL;
		symtab_add(symtab, symbol);
	}
}
