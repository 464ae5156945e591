// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "perfdata/bytes.h"
#include "symbols/unwind.h"
#include "user_registers.h"

/* A session holds its objects' files open and their tables parsed. A few suffice, for the CPUs' turns. */
#define SESSIONS 16

/* libdwfl wants a thread's id, which means nothing to us. */
#define ANY_THREAD 1

struct session {
	uint64_t layout; /* of the space that it describes */
	Dwfl *dwfl;
	bool attached;
};

struct unwinder {
	struct session sessions[SESSIONS];
	unsigned int next_evicted;

	/* The walk in progress. */
	Dwfl *dwfl;
	const struct space *space;
	const struct record *sample;
	uint64_t *frames;
	unsigned int count;
};

struct unwinder *unwinder_new(void)
{
	return g_new0(struct unwinder, 1);
}

void unwinder_free(struct unwinder *unwinder)
{
	for (int i = 0; i < SESSIONS; i++)
		dwfl_end(unwinder->sessions[i].dwfl);
	g_free(unwinder);
}

/* A sample holds only the registers in its event's mask, lowest first. */
static uint64_t register_value(const struct record *sample, unsigned int number)
{
	const uint64_t below = sample->event->attr.sample_regs_user & ((UINT64_C(1) << number) - 1);
	uint64_t value;

	memcpy(&value, sample->user.registers + (size_t)__builtin_popcountll(below) * sizeof(value),
	       sizeof(value));
	return value;
}

static pid_t next_thread(Dwfl *dwfl G_GNUC_UNUSED, void *unwinder, void **context)
{
	if (*context)
		return 0;
	*context = unwinder;
	return ANY_THREAD;
}

static bool read_stack(Dwfl *dwfl G_GNUC_UNUSED, Dwarf_Addr address, Dwarf_Word *word,
		       void *context)
{
	const struct record *sample = ((const struct unwinder *)context)->sample;
	struct cursor in = cursor_over(sample->user.stack, sample->user.stack_size);

	cursor_take(&in, address - register_value(sample, REGISTER_SP));
	*word = cursor_u64(&in);
	return !in.overrun;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	static const uint8_t numbers[] = { DWARF_REGISTERS };
	const struct record *sample = ((const struct unwinder *)context)->sample;
	Dwarf_Word values[G_N_ELEMENTS(numbers)];

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		values[i] = register_value(sample, numbers[i]);
	dwfl_thread_state_register_pc(thread, register_value(sample, REGISTER_PC));
	return dwfl_thread_state_registers(thread, 0, G_N_ELEMENTS(values), values);
}

/* Gives what the mapping adds to the file's addresses, if a segment holds that offset. */
static bool find_bias(int fd, uint64_t address, uint64_t offset, uint64_t *bias)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool found = false;
	GElf_Phdr segment;

	for (int i = 0; !found && gelf_getphdr(elf, i, &segment); i++) {
		found = segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz;
		*bias = address - (offset - segment.p_offset + segment.p_vaddr);
	}
	elf_end(elf);
	return found;
}

/* Objects are loaded as a walk reaches them. Returns whether there is one at the address. */
static bool cover(const struct unwinder *unwinder, uint64_t address)
{
	uint64_t offset, bias;
	struct object *object = space_object(unwinder->space, address, &offset);
	Dwfl_Module *module = NULL;
	int fd;

	if (!object)
		return false;
	if (dwfl_addrmodule(unwinder->dwfl, address))
		return true;
	fd = object_open(object);
	if (fd < 0)
		return false;

	dwfl_report_begin_add(unwinder->dwfl);
	if (find_bias(fd, address, offset, &bias))
		module = dwfl_report_elf(unwinder->dwfl, object_name(object), object_name(object),
					 fd, bias, true);
	dwfl_report_end(unwinder->dwfl, NULL, NULL);
	if (!module)
		close(fd);
	return module;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinder *unwinder = context;
	bool is_exact = true;
	Dwarf_Addr pc;

	/* Asking whether the address is exact unwinds the frame, so its object must be there first. */
	if (!dwfl_frame_pc(frame, &pc, NULL) || !cover(unwinder, pc))
		return DWARF_CB_ABORT;
	dwfl_frame_pc(frame, &pc, &is_exact);
	unwinder->frames[unwinder->count++] = is_exact ? pc : pc - 1;
	return unwinder->count < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static struct session *session_for(struct unwinder *unwinder, uint64_t layout)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	struct session *session;

	for (session = unwinder->sessions; session < unwinder->sessions + SESSIONS; session++)
		if (session->layout == layout)
			return session;

	session = &unwinder->sessions[unwinder->next_evicted++ % SESSIONS];
	dwfl_end(session->dwfl);
	*session = (struct session){ .layout = layout, .dwfl = dwfl_begin(&callbacks) };
	return session;
}

unsigned int unwinder_walk(struct unwinder *unwinder, const struct space *space,
			   const struct record *sample, uint64_t frames[MAX_FRAMES])
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_stack,
		.set_initial_registers = set_registers,
	};
	struct session *session;

	/* Another architecture's samples have another mask. Later ones add bits above these. */
	if (!USER_REGISTERS ||
	    (sample->event->attr.sample_regs_user & 0x1ffffffff) != USER_REGISTERS)
		return 0;

	session = session_for(unwinder, space_layout(space));
	unwinder->dwfl = session->dwfl;
	unwinder->space = space;
	unwinder->sample = sample;
	unwinder->frames = frames;
	unwinder->count = 0;

	frames[0] = register_value(sample, REGISTER_PC);
	if (!session->dwfl || !sample->user.is_64_bit || !cover(unwinder, frames[0]))
		return 1;

	/* Only now, since libdwfl learns the architecture from an object. */
	if (!session->attached)
		session->attached =
			dwfl_attach_state(session->dwfl, NULL, ANY_THREAD, &callbacks, unwinder);
	dwfl_getthread_frames(session->dwfl, ANY_THREAD, take_frame, unwinder);
	return MAX(unwinder->count, 1);
}
