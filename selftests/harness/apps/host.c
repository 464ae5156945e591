// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: host PLUGIN...
 * Loads, runs and unloads each plugin in turn, on a thread that ends after the last unload.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *run_plugins(void *paths)
{
	for (char **path = paths; *path; path++) {
		void *plugin = dlopen(*path, RTLD_NOW);
		void (*run)(void) = plugin ? dlsym(plugin, "plugin_run") : NULL;

		if (!run) {
			fprintf(stderr, "%s\n", dlerror());
			exit(EXIT_FAILURE);
		}
		run();
		dlclose(plugin);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	return argc < 2 || pthread_create(&thread, NULL, run_plugins, argv + 1) ||
	       pthread_join(thread, NULL);
}
