// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "base/cursor.h"
#include "proto/control.h"
#include "record/shm/control_note.h"

/* Far above what linkers make, and low enough that a forged header costs little. */
#define MAX_SEGMENTS 64
#define MAX_NOTES_SIZE 4096

struct image {
	int fd;
	uint64_t base;
};

static bool read_at(int fd, uint64_t offset, void *to, size_t size)
{
	return offset <= INT64_MAX && pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static unsigned int read_narrow_segments(const struct image *image, const Elf32_Ehdr *head,
					 Elf64_Phdr *segments)
{
	const unsigned int count = MIN(head->e_phnum, MAX_SEGMENTS);
	Elf32_Phdr narrow[MAX_SEGMENTS];

	if (!read_at(image->fd, image->base + head->e_phoff, narrow, count * sizeof(*narrow)))
		return 0;
	for (unsigned int i = 0; i < count; i++)
		segments[i] = (Elf64_Phdr){ .p_type = narrow[i].p_type,
					    .p_offset = narrow[i].p_offset,
					    .p_vaddr = narrow[i].p_vaddr,
					    .p_filesz = narrow[i].p_filesz,
					    .p_align = narrow[i].p_align };
	return count;
}

static unsigned int read_segments(const struct image *image, Elf64_Phdr *segments)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} head;
	unsigned int count;

	if (!read_at(image->fd, image->base, &head, sizeof(head)) ||
	    memcmp(head.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return 0;
	if (head.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return read_narrow_segments(image, &head.narrow, segments);

	count = MIN(head.wide.e_phnum, MAX_SEGMENTS);
	return read_at(image->fd, image->base + head.wide.e_phoff, segments,
		       count * sizeof(*segments)) ?
		       count :
		       0;
}

static bool search_notes(int fd, uint64_t start, const Elf64_Phdr *segment, uint64_t *block)
{
	const size_t size = (size_t)MIN(segment->p_filesz, MAX_NOTES_SIZE);
	const size_t alignment = segment->p_align == 8 ? 8 : 4;
	uint8_t notes[MAX_NOTES_SIZE];
	struct cursor in = cursor_over(notes, read_at(fd, start, notes, size) ? size : 0);

	while (cursor_left(&in)) {
		const char *name;
		const uint8_t *content;
		Elf64_Nhdr head;
		int32_t offset;

		cursor_copy(&in, &head, sizeof(head));
		name = cursor_take(&in, head.n_namesz);
		cursor_take(&in, (size_t)(notes - in.at) % alignment);
		content = cursor_take(&in, head.n_descsz);
		if (!in.overrun && head.n_type == CONTROL_NOTE_TYPE &&
		    head.n_namesz == sizeof(CONTROL_NOTE_NAME) && head.n_descsz == sizeof(offset) &&
		    !memcmp(name, CONTROL_NOTE_NAME, sizeof(CONTROL_NOTE_NAME))) {
			memcpy(&offset, content, sizeof(offset));
			*block = start + (uint64_t)(content - notes) + (uint64_t)offset;
			return true;
		}
		cursor_take(&in, (size_t)(notes - in.at) % alignment);
	}
	return false;
}

bool control_note_find(int fd, uint64_t base, uint64_t *block)
{
	const struct image *image = &(struct image){ fd, base };
	Elf64_Phdr segments[MAX_SEGMENTS];
	const unsigned int count = read_segments(image, segments);
	uint64_t bias = image->base;

	for (unsigned int i = 0; i < count; i++) {
		if (segments[i].p_type == PT_LOAD) {
			bias -= segments[i].p_vaddr - segments[i].p_offset;
			break;
		}
	}
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
		if (segment->p_type == PT_NOTE &&
		    search_notes(image->fd,
				 image->base ? bias + segment->p_vaddr : segment->p_offset, segment,
				 block))
			return true;
	return false;
}
