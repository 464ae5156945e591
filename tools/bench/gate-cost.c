// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: gate-cost PAIRS [CTL ACK]
 * Prints each round's nanoseconds for switching sampling on and off: by a span named "gated", or
 * through a recorder's two FIFOs.
 */
#include <fcntl.h>
#include <perfmark.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "timing.h"

#define ROUNDS 7

static int control = -1, ack = -1;

static void send_command(const char *command)
{
	char answer[sizeof("ack\n")];

	if (write(control, command, strlen(command)) < 0 ||
	    read(ack, answer, sizeof(answer)) != sizeof(answer))
		exit(EXIT_FAILURE);
}

static void switch_on_and_off(void)
{
	if (control >= 0) {
		send_command("enable\n");
		send_command("disable\n");
	} else {
		perf_marker_begin("gated", 0);
		perf_marker_end("gated");
	}
}

int main(int argc, char **argv)
{
	const long pairs = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	if (argc == 4) {
		control = open(argv[2], O_WRONLY);
		ack = open(argv[3], O_RDONLY);
	}
	if (pairs <= 0 || (argc != 2 && (control < 0 || ack < 0)))
		return EXIT_FAILURE;

	for (int round = 0; round < ROUNDS; round++) {
		const uint64_t start = clock_ns(CLOCK_MONOTONIC);

		for (long i = 0; i < pairs; i++)
			switch_on_and_off();
		printf("%d %.1f\n", round,
		       (double)(clock_ns(CLOCK_MONOTONIC) - start) / (double)pairs);
	}
	return EXIT_SUCCESS;
}
