// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "base/cursor.h"
#include "symbols/jit_unwind.h"
#include "symbols/store.h"
#include "symbols/unwind.h"

/* libdwfl's view of a process holds its files open and their tables parsed, so few are kept. */
#define PROCESSES 16

/* libdwfl requires a thread id, which markrec does not use. */
#define ANY_THREAD 1

struct process {
	uint64_t layout; /* maps_layout() of the address space that dwfl describes */
	Dwfl *dwfl;
	bool attached;
};

struct unwinder {
	struct process processes[PROCESSES];
	unsigned int next_evicted;

	/* The walk in progress. */
	Dwfl *dwfl;
	const struct maps *maps;
	const struct record *sample;
	uint64_t *frames;
	unsigned int count;
	struct frame_state
		state; /* where libdwfl is to start, or where it stopped at generated code */
	bool is_at_jit_code;
};

struct unwinder *unwinder_new(void)
{
	return g_new0(struct unwinder, 1);
}

void unwinder_free(struct unwinder *unwinder)
{
	for (int i = 0; i < PROCESSES; i++)
		dwfl_end(unwinder->processes[i].dwfl);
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

static void state_from_sample(struct frame_state *state, const struct record *sample)
{
	static const uint8_t numbers[] = { DWARF_REGISTERS };

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		state->registers[i] = register_value(sample, numbers[i]);
	state->pc = register_value(sample, REGISTER_PC);
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct frame_state *state = &((const struct unwinder *)context)->state;

	dwfl_thread_state_register_pc(thread, state->pc);
	return dwfl_thread_state_registers(thread, 0, DWARF_REGISTER_COUNT, state->registers);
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

/* A DSO is loaded when a walk first reaches it. Returns whether the address is in a loaded DSO. */
static bool load_dso_at(const struct unwinder *unwinder, uint64_t address)
{
	uint64_t offset, bias;
	struct dso *dso = maps_dso(unwinder->maps, address, &offset);
	Dwfl_Module *module = NULL;
	int fd;

	if (!dso)
		return false;
	if (dwfl_addrmodule(unwinder->dwfl, address))
		return true;
	fd = dso_open(dso);
	if (fd < 0)
		return false;

	dwfl_report_begin_add(unwinder->dwfl);
	if (find_bias(fd, address, offset, &bias))
		module = dwfl_report_elf(unwinder->dwfl, dso_name(dso), dso_name(dso), fd, bias,
					 true);
	dwfl_report_end(unwinder->dwfl, NULL, NULL);
	if (!module)
		close(fd);
	return module;
}

static const struct jit_code *jit_code_at(const struct unwinder *unwinder, uint64_t address)
{
	uint64_t offset;
	struct dso *dso = maps_dso(unwinder->maps, address, &offset);

	return dso ? dso_jit_code(dso, offset) : NULL;
}

/* A register that libdwfl does not know keeps the value that it had further in. */
static void stop_at_jit_code(struct unwinder *unwinder, Dwfl_Frame *frame, uint64_t pc)
{
	unwinder->is_at_jit_code = true;
	unwinder->state.pc = pc;
	for (unsigned int i = 0; i < DWARF_REGISTER_COUNT; i++)
		dwfl_frame_reg(frame, i, &unwinder->state.registers[i]);
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinder *unwinder = context;
	bool is_exact = true;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	/* Asking whether the address is exact unwinds the frame, so its DSO must be loaded first. */
	if (!load_dso_at(unwinder, pc)) {
		if (jit_code_at(unwinder, pc - 1))
			stop_at_jit_code(unwinder, frame, pc - 1);
		return DWARF_CB_ABORT;
	}
	dwfl_frame_pc(frame, &pc, &is_exact);
	unwinder->frames[unwinder->count++] = is_exact ? pc : pc - 1;
	return unwinder->count < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static struct process *process_for(struct unwinder *unwinder, uint64_t layout)
{
	struct process *process;

	for (process = unwinder->processes; process < unwinder->processes + PROCESSES; process++)
		if (process->layout == layout)
			return process;

	process = &unwinder->processes[unwinder->next_evicted++ % PROCESSES];
	dwfl_end(process->dwfl);
	*process = (struct process){ .layout = layout, .dwfl = dwfl_begin(&store_callbacks) };
	return process;
}

/* Returns whether it stopped at generated code. */
static bool walk_files(struct unwinder *unwinder, struct process *process)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_stack,
		.set_initial_registers = set_registers,
	};

	if (!load_dso_at(unwinder, unwinder->state.pc))
		return false;

	/* Attach only now, since libdwfl learns the architecture from a loaded DSO. */
	if (!process->attached)
		process->attached =
			dwfl_attach_state(process->dwfl, NULL, ANY_THREAD, &callbacks, unwinder);
	unwinder->is_at_jit_code = false;
	dwfl_getthread_frames(process->dwfl, ANY_THREAD, take_frame, unwinder);
	return unwinder->is_at_jit_code;
}

/* Takes the next frame of generated code, or the next run of other frames. False at the end. */
static bool walk_on(struct unwinder *unwinder, struct process *process)
{
	const struct jit_code *code = jit_code_at(unwinder, unwinder->state.pc);
	const struct record *sample = unwinder->sample;
	const struct stack_copy stack = { cursor_over(sample->user.stack, sample->user.stack_size),
					  register_value(sample, REGISTER_SP) };

	if (!code)
		return walk_files(unwinder, process);
	unwinder->frames[unwinder->count++] = unwinder->state.pc;
	return jit_unwind(code, &stack, &unwinder->state);
}

/* Another architecture's samples have another mask. Later extensions add higher bits. */
bool unwinder_knows(const struct event *event)
{
	return USER_REGISTERS && (event->attr.sample_regs_user & 0x1ffffffff) == USER_REGISTERS;
}

unsigned int unwinder_walk(struct unwinder *unwinder, const struct maps *maps,
			   const struct record *sample, uint64_t frames[MAX_FRAMES])
{
	struct process *process;

	if (sample->user.is_unwound) {
		const size_t count = MIN(sample->user.stack_size / sizeof(*frames), MAX_FRAMES);

		memcpy(frames, sample->user.stack, count * sizeof(*frames));
		return (unsigned int)count;
	}
	if (!unwinder_knows(sample->event))
		return 0;

	process = process_for(unwinder, maps_layout(maps));
	unwinder->dwfl = process->dwfl;
	unwinder->maps = maps;
	unwinder->sample = sample;
	unwinder->frames = frames;
	unwinder->count = 0;

	state_from_sample(&unwinder->state, sample);
	frames[0] = unwinder->state.pc;
	while (process->dwfl && sample->user.is_64_bit && unwinder->count < MAX_FRAMES &&
	       walk_on(unwinder, process))
		continue;
	return MAX(unwinder->count, 1);
}
