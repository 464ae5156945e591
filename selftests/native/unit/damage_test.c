// SPDX-License-Identifier: GPL-2.0
/* Reading files that are not whole recordings. */
#include <fcntl.h>
#include <sys/resource.h>

#include "base/diagnostic.h"
#include "output/script/script.h"
#include "perfdata/writer.h"
#include "harness/shell.h"
#include "harness/test.h"

#define MARKERS 20

static void add_marker(struct writer *writer, uint64_t time)
{
	const struct perfmark_record record = {
		.text_loc = 1 << 16 | offsetof(struct perfmark_record, data)
	};
	const uint32_t raw_size = 60;
	const uint16_t size = sizeof(struct sample_head) + sizeof(raw_size) + raw_size;
	struct sample_head *sample = memset(writer_append(writer, size), 0, size);

	*sample = (struct sample_head){ { PERF_RECORD_SAMPLE, 0, size }, .id = 1, .time = time };
	memcpy(mempcpy(sample + 1, &raw_size, sizeof(raw_size)), &record, sizeof(record));
}

static GBytes *make_recording(void)
{
	const struct perf_event_attr attr = {
		.sample_type = SAMPLE_TYPE_BASE | PERF_SAMPLE_RAW,
		.sample_id_all = 1,
	};
	const struct {
		struct mmap_body mapping;
		char path[8];
	} map = { { .size = 100 }, "[none]" };
	struct header *header = header_new();
	struct writer *writer;
	uint64_t size, id = 1;
	char *bytes;

	scratch_enter();
	header->command = g_strsplit("markrec", " ", 0);
	header_add_build_id(header, "/app", &(struct build_id){ .size = 20 });
	g_array_append_val(header_add_marker_event(header, &attr)->ids, id);
	REQUIRE(!writer_open_file(&writer, creat("perf.data", 0600), "perf.data", header));
	writer_add(writer, PERF_RECORD_MMAP, 0, &map, sizeof(map), &(struct record_trailer){});
	for (int i = 1; i <= MARKERS; i++)
		add_marker(writer, i);
	REQUIRE(!writer_finish(writer, &size));
	REQUIRE(g_file_get_contents("perf.data", &bytes, NULL, NULL));
	return g_bytes_new_take(bytes, size);
}

/* Returns whether the bytes read well. It requires a message if they do not. */
static bool reads(const void *bytes, size_t size)
{
	struct diagnostic *message;
	struct infile file;
	bool told = false;
	struct sink sink;
	int err;

	unlink("damaged");
	REQUIRE(g_file_set_contents_full("damaged", bytes, size, 0, 0600, NULL));
	sink_init(&sink, open("/dev/null", O_WRONLY), 4096);
	err = infile_open(&file, "damaged");
	if (!err) {
		struct reader *reader = reader_new(&file);

		err = script_print(reader, file.header, NULL, false, &sink);
		reader_free(reader);
	}
	infile_close(&file);
	close(sink.fd);
	sink_release(&sink);

	while ((message = diagnostic_take()))
		told |= strstr(message->text, "damaged") != NULL;
	REQUIRE(!err || told);
	return !err;
}

TEST(a_file_that_is_cut_anywhere_never_passes_for_whole)
{
	size_t size;
	const char *bytes = g_bytes_get_data(make_recording(), &size);

	EXPECT_TRUE(reads(bytes, size));
	for (size_t cut = 0; cut < size; cut += 3)
		EXPECT_FALSE(reads(bytes, cut));
}

TEST(random_damage_neither_crashes_nor_takes_much_memory)
{
	GRand *random = g_rand_new_with_seed(1);
	size_t size;
	const char *bytes = g_bytes_get_data(make_recording(), &size);
	struct rusage usage;
	int refused = 0;

	for (int i = 0; i < 5000; i++) {
		g_autofree char *copy = g_memdup2(bytes, size);

		for (int hits = g_rand_int_range(random, 1, 6); hits; hits--)
			copy[g_rand_int_range(random, 0, size)] = g_rand_int(random);
		refused += !reads(copy, size);
	}
	EXPECT_LT(100, refused);
	getrusage(RUSAGE_SELF, &usage);
	EXPECT_GT(100 << 10, usage.ru_maxrss);
}

TEST(the_records_before_damage_are_still_printed)
{
	const struct file_header *head = g_bytes_get_data(make_recording(), NULL);
	struct result result;
	result = shell(
		"printf '\\0\\0' | dd of=perf.data bs=1 conv=notrunc seek=%d status=none; markrec script",
		(int)head->data.offset + 80 + 10 * 112 + 6);
	EXPECT_STATUS(1, result);
	EXPECT_EQ(10, count_of(result.out, "\n"));
	EXPECT_CONTAINS(result.err, "size is damaged");
}

TEST(other_files_are_refused_by_name)
{
	EXPECT_CONTAINS(shell("touch empty; markrec script -i empty").err, "is empty");
	EXPECT_CONTAINS(shell("markrec script -i $SELF").err, "not a perf.data file");
	EXPECT_CONTAINS(shell("markrec script -i .").err, "neither a regular file nor a pipe");
	EXPECT_CONTAINS(shell("yes | markrec script -i -").err, "not a perf.data file");
}

TEST_HARNESS_MAIN
