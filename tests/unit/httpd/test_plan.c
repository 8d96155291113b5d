/* What gyre-httpd makes of conditions, ranges and Accept-Encoding. */
#include "plan.h"

#include "unit/test.h"

#include <inttypes.h>
#include <stdio.h>

#define THEN "Sun, 06 Nov 1994 08:49:37 GMT"
#define EARLIER "Sun, 06 Nov 1994 08:49:36 GMT"
#define WHOLE "200 0+100"
#define GZIP "200 gzip 0+40"

static const struct file file = {.size = 100,
				 .modified_s = 784111777,
				 .tag = "\"t\"",
				 .gzip_tag = "\"z\"",
				 .modified = THEN};

/* fields has names and values in turn. */
static const char *plan_for(const char *const *fields)
{
	static char text[512];
	struct conditions conditions = {0};
	struct plan plan;
	int len;

	for (; *fields; fields += 2)
		conditions_add_header(&conditions,
				      (struct gyre_http_text){fields[0], strlen(fields[0])},
				      (struct gyre_http_text){fields[1], strlen(fields[1])});
	plan_make(&plan, &conditions, &file, 40);
	len = sprintf(text, "%u%s", plan.status, plan.is_gzip ? " gzip" : "");
	for (unsigned int i = 0; i < plan.range_count; i++)
		len += sprintf(text + len, " %" PRIu64 "+%" PRIu64, plan.ranges[i].first,
			       plan.ranges[i].len);
	return text;
}

#define assert_plan(expected, ...) \
	assert_string_equal(plan_for((const char *[]){__VA_ARGS__, NULL}), expected)

TEST(ranges_are_cut_to_the_file)
{
	assert_plan("206 0+1", "Range", "bytes=0-0");
	assert_plan("206 90+10", "range", "Bytes=90-");
	assert_plan("206 90+10", "Range", "bytes=90-99999999999999999999999");
	assert_plan("206 95+5", "Range", "bytes=-5");
	assert_plan("206 0+100", "Range", "bytes=-500");
	assert_plan("206 5+2 0+1", "Range", "bytes=5-6, 200-,, 0-0");
}

TEST(ranges_that_are_malformed_or_all_past_the_end_get_416)
{
	static const char *const cases[] = {
		"bytes=100-", "bytes=-0",    "bytes=5-4",   "bytes=",
		"bytes=-",    "bytes=0-1,x", "bytes=1-2-3", "bytes=18446744073709551616-"};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		assert_plan("416", "Range", cases[i]);
}

TEST(ranges_of_another_unit_or_that_cost_more_than_the_file_are_ignored)
{
	assert_plan(WHOLE, "Range", "lines=1-2");
	assert_plan(WHOLE, "Range", "bytes=0-60,30-90");
	assert_plan(WHOLE, "Range", "bytes=-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1");
}

TEST(if_range_needs_the_strong_tag_or_the_exact_date)
{
	assert_plan("206 1+1", "Range", "bytes=1-1", "If-Range", "\"t\"");
	assert_plan("206 1+1", "Range", "bytes=1-1", "If-Range", THEN);
	assert_plan(WHOLE, "Range", "bytes=1-1", "If-Range", "W/\"t\"");
	assert_plan(WHOLE, "Range", "bytes=500-", "If-Range", EARLIER);
}

TEST(preconditions_go_in_the_order_of_rfc_9110)
{
	assert_plan("304", "If-None-Match", "\"a,b\", W/\"t\"", "Range", "bytes=1-1");
	assert_plan("304", "If-None-Match", "*");
	assert_plan("304", "If-Modified-Since", THEN);
	assert_plan(WHOLE, "If-Modified-Since", EARLIER);
	assert_plan(WHOLE, "If-Modified-Since", "soon");
	assert_plan(WHOLE, "If-None-Match", "\"u\"", "If-Modified-Since", THEN);
	assert_plan("412", "If-Match", "W/\"t\"", "If-None-Match", "*");
	assert_plan("412", "If-Unmodified-Since", EARLIER);
	assert_plan(WHOLE, "If-Unmodified-Since", THEN);
	assert_plan(WHOLE, "If-Match", "\"t\"", "If-Unmodified-Since", EARLIER);
}

TEST(a_condition_or_range_that_comes_twice_gets_400)
{
	assert_plan("400", "If-Match", "\"t\"", "if-match", "\"u\"");
	assert_plan("400", "If-None-Match", "\"t\"", "If-None-Match", "\"u\"");
	assert_plan("400", "Range", "bytes=1-1", "Range", "bytes=2-2");
}

TEST(gzip_goes_to_those_who_accept_it)
{
	assert_plan(GZIP, "Accept-Encoding", "br, GZIP ;q=0.001");
	assert_plan(GZIP, "Accept-Encoding", "*");
	assert_plan(GZIP, "Accept-Encoding", "gzip", "Accept-Encoding", "br");
	assert_plan(WHOLE, "Accept-Encoding", "*, gzip; q=0.000");
	assert_plan(WHOLE, "Accept-Encoding", "gzipped, *;q=0");
	assert_plan("206 1+1", "Accept-Encoding", "gzip", "Range", "bytes=1-1");
}

static enum coding choice_for(const char *header, unsigned int available)
{
	struct accepted accepted = {0};

	accepted_add(&accepted, (struct gyre_http_text){header, strlen(header)});
	return accepted_choose(&accepted, available);
}

TEST(the_coding_with_the_highest_weight_is_chosen_and_brotli_wins_a_tie)
{
	const unsigned int both = CODING_BIT(CODING_GZIP) | CODING_BIT(CODING_BROTLI);

	assert_int_equal(choice_for("gzip, deflate, br, zstd", both), CODING_BROTLI);
	assert_int_equal(choice_for("gzip, br", CODING_BIT(CODING_GZIP)), CODING_GZIP);
	assert_int_equal(choice_for("br;q=0.899, x-gzip;Q=.9", both), CODING_GZIP);
	assert_int_equal(choice_for("br;q=0.999, gzip;q=1.000", both), CODING_GZIP);
	assert_int_equal(choice_for("br;q=0.0001", both), CODING_BROTLI);
	assert_int_equal(choice_for("br;q=99999999999, gzip", both), CODING_BROTLI);
	assert_int_equal(choice_for("*, br;q=0", both), CODING_GZIP);
	assert_int_equal(choice_for("identity, br;q=0.5", both), CODING_IDENTITY);
	assert_int_equal(choice_for("identity;q=0, br;q=", both), CODING_IDENTITY);
	assert_int_equal(choice_for("", both), CODING_IDENTITY);
}

TEST(the_compressed_copy_has_a_tag_of_its_own)
{
	assert_plan("304 gzip", "Accept-Encoding", "gzip", "If-None-Match", "\"z\"");
	assert_plan(GZIP, "Accept-Encoding", "gzip", "If-None-Match", "\"t\"");
	assert_plan("206 1+1", "If-None-Match", "\"z\"", "Range", "bytes=1-1");
	assert_plan(WHOLE, "If-Range", "\"z\"", "Range", "bytes=1-1");
}
