/* SPDX-License-Identifier: GPL-2.0 */
/* Scripts that attach to apps/servant.c. */
#ifndef SELFTESTS_SERVANT_H
#define SELFTESTS_SERVANT_H

#include "harness/pages.h"

/*
 * "serve LAUNCHER..." starts a copy of the stripped, static servant, and sets $service. "attach
 * OPTION..." returns once markrec records. "detach" prints its messages. "orders A B" gives several.
 */
#define SERVANT                                                                                      \
	CONVERSATION                                                                                 \
	"set -e; cp $APPS/servant-static servant; chmod a+rx . servant\n"                            \
	"orders() { for each; do order $each; done; }\n"                                             \
	"serve() {\n"                                                                                \
	"	\"$@\" ${SERVANT:-./servant} & service=$!; order .\n"                                      \
	"	while child=$(grep -ls \"^PPid:.$service$\" /proc/[0-9]*/status || :); [[ $child ]]; do\n" \
	"		service=${child//[^0-9]}\n"                                                               \
	"	done\n"                                                                                    \
	"}\n"                                                                                        \
	"attach() {\n"                                                                               \
	"	${RECORDER:-markrec} -e none --control fifo:ctl,ack \"$@\" 2>messages & recorder=$!\n"     \
	"	tell ping\n"                                                                               \
	"}\n"                                                                                        \
	"detach() { tell stop; wait $recorder; cat messages; }\n"                                    \
	"trap 'kill -9 $service 2>/dev/null || :' EXIT\n"

/* A launcher, with the options of the tmpfs that becomes /dev/shm. */
#define IN_CONTAINER(options)                                                          \
	"unshare --net --ipc --pid --fork --mount-proc sh -c 'mount -t tmpfs " options \
	" none /dev/shm; exec \"$@\"' sh "

#endif
