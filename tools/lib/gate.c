// SPDX-License-Identifier: MIT
#include <errno.h>

#include "gate.h"
#include "gate_sampler.h"
#include "runtime_dir.h"

static void request_switch(const struct gate_client *client, enum gate_action action,
			   struct gate_timeout *left)
{
	const struct gate_request request = { .action = action };
	struct gate_reply reply;
	sigset_t before;
	int fd;

	/* After a stall, the recorder may not have read an earlier request yet. */
	if (__atomic_load_n(&client->status->in_effect, __ATOMIC_ACQUIRE) == action &&
	    !__atomic_load_n(&client->status->stalled, __ATOMIC_RELAXED))
		return;

	perfmark_signals_block(&before);
	if (perfmark_gate_client_ask(client, request, left, &reply, &fd))
		__atomic_fetch_add(&client->status->late_switches, 1, __ATOMIC_RELAXED);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

unsigned int perfmark_gates_close(const struct gate_client *client,
				  const struct perfmark_marker *marker, const char *text)
{
	unsigned int actions = gate_match(&client->rules, marker->kind, text, marker->text_len);
	struct gate_timeout left = gate_client_timeout(client);
	const int saved_errno = errno;

	/* The span belongs to the parent, so this thread must not be sampled for it. */
	if (marker->flags & PERFMARK_FLAG_PARENT)
		actions &= ~(unsigned int)GATE_SPAN;

	if (actions & GATE_SPAN && marker->kind == PERFMARK_KIND_END) {
		perfmark_sampler_leave(client, &left);
		actions &= ~(unsigned int)GATE_SPAN;
	}
	if (actions & GATE_STOP)
		request_switch(client, GATE_STOP, &left);
	errno = saved_errno;
	return actions;
}

void perfmark_gates_open(const struct gate_client *client, unsigned int actions)
{
	struct gate_timeout left = gate_client_timeout(client);
	const int saved_errno = errno;

	if (actions & GATE_START)
		request_switch(client, GATE_START, &left);
	if (actions & GATE_SPAN)
		perfmark_sampler_enter(client, &left);
	errno = saved_errno;
}
