// SPDX-License-Identifier: GPL-2.0
/* The names of calls to other objects, checked against objdump's. */
#include "harness/shell.h"
#include "harness/test.h"
#include "host/view.h"
#include "symbols/elf.h"
#include "symbols/store.h"

/* Returns how many stubs objdump names, or 0 if one of ours differs. */
static unsigned int stubs_agreeing(const char *path)
{
	struct symtab *symtab = symtab_new();
	unsigned int count = 0;

	REQUIRE(!elf_load_symbols(regular_file_open(path), path, &store_callbacks, symtab));
	symtab_sort(symtab);
	lines_for_each(
		line,
		shell_ok("objdump -dF -j .plt -j .plt.sec %s | grep '^[0-9a-f]* <[^>]*@plt> '",
			 path)) {
		const struct symbol *symbol;
		unsigned long offset;
		char *name;

		REQUIRE(sscanf(*line, "%*x <%m[^>]> (File Offset: %lx", &name, &offset) == 2);
		symbol = symtab_find(symtab, offset + 4);
		if (!symbol || strcmp(symbol->name, name) != 0)
			return 0;
		count++;
	}
	return count;
}

TEST(in_a_program_with_either_layout_and_in_libc)
{
	shell_ok("echo 'int puts(), rand(); int main() { return puts(\"\") + rand(); }' >calls.c\n"
		 "cc calls.c -o plain; cc -fcf-protection -Wl,-z,ibtplt calls.c -o tracked");
	EXPECT_EQ(2, stubs_agreeing("plain"));
	EXPECT_EQ(2, stubs_agreeing("tracked"));
	EXPECT_LT(5, stubs_agreeing(g_strchomp(shell_ok("cc -print-file-name=libc.so.6"))));
}

/* Its table has no header, so counting from one would give each stub another's name. */
TEST(not_in_a_table_of_another_layout)
{
	struct symtab *symtab = symtab_new();
	unsigned long size, offset;

	shell_ok("echo 'int main() {}' | cc -xc -static - -o static");
	REQUIRE(sscanf(shell_ok("objdump -h -j .plt static | grep -F .plt"),
		       "%*d .plt %lx %*x %*x %lx", &size, &offset) == 2);
	REQUIRE(!elf_load_symbols(regular_file_open("static"), "static", &store_callbacks, symtab));
	symtab_sort(symtab);
	EXPECT_LT(32, size);
	for (unsigned long at = offset; at < offset + size; at += 8)
		ASSERT_EQ(NULL, symtab_find(symtab, at));
	symtab_free(symtab);
}

TEST_HARNESS_MAIN
