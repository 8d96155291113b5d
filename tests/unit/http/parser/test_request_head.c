/* Parsing a request's head. Every input is parsed whole, cut at each offset, and byte by byte. */
#include "unit/http/check.h"

#include "http/parser/request_head.h"

#include <stdio.h>
#include <stdlib.h>

#define GET "GET / HTTP/1.1\r\n"
#define POST "POST / HTTP/1.1\r\nHost: a\r\n"
#define WITH_LINE(line) line "\r\nHost: a\r\n\r\n"

static const struct http_head_limits limits = {.request_line = 64, .head = 160, .body = 1000};
static struct http_head head;
static struct http_field_index fields;
static const char *input;

/* Parses a copy of exactly len bytes, so that a sanitizer sees a stale pointer or an overrun. */
static enum http_head_result show(struct http_head *into, size_t len)
{
	char *copy = memcpy(malloc(len), input, len);
	enum http_head_result result = http_parse_request_head(into, &limits, copy, len, &fields);

	free(copy);
	return result;
}

static void check_split(size_t first, size_t stride, size_t len, enum http_head_result expected)
{
	struct http_head split;
	enum http_head_result result;

	memset(&split, 0, sizeof(split));
	result = show(&split, first);
	for (size_t shown = first; result == HTTP_HEAD_PARTIAL && shown < len;) {
		shown = shown + stride < len ? shown + stride : len;
		result = show(&split, shown);
	}
	assert_int_equal(result, expected);
	assert_memory_equal(&split, &head, sizeof(head));
}

static enum http_head_result parse_bytes(const char *bytes, size_t len)
{
	enum http_head_result result;

	input = bytes;
	memset(&head, 0, sizeof(head));
	result = show(&head, len);
	check_split(1, 1, len, result);
	for (size_t cut = 1; cut < len; cut++)
		check_split(cut, len, len, result);
	return result;
}

#define accepts(text) assert_int_equal(parse_bytes(text, strlen(text)), HTTP_HEAD_COMPLETE)
#define refuses(status, text)                                                             \
	do {                                                                              \
		assert_int_equal(parse_bytes(text, sizeof(text) - 1), HTTP_HEAD_REFUSED); \
		assert_int_equal(head.error_status, status);                              \
	} while (0)

static struct gyre_http_text part(struct http_span span)
{
	return http_span_text(input, span);
}

TEST(a_request_yields_its_parts_and_leaves_the_next_alone)
{
	accepts("GET /a/b?c=d?e HTTP/1.1\r\nhOsT:\t example.test:80 \r\n\r\nnext");
	assert_string_equal(input + head.len, "next");
	assert_int_equal(head.method_len, 3);
	assert_text(part(head.path), "/a/b");
	assert_text(part(head.query), "c=d?e");
	assert_text(part(head.host), "example.test:80");
	assert_int_equal(head.framing.body_length, 0);
}

TEST(an_empty_query_differs_from_none)
{
	accepts(WITH_LINE("GET /? HTTP/1.1"));
	assert_text(part(head.query), "");
	accepts(WITH_LINE("GET / HTTP/1.1"));
	assert_null(part(head.query).data);
}

TEST(an_absolute_target_overrides_the_host_header)
{
	accepts(WITH_LINE("GET HTTP://[fd00::1]:8080/x?y HTTP/1.1"));
	assert_text(part(head.host), "[fd00::1]:8080");
	assert_text(part(head.path), "/x");
	accepts(WITH_LINE("GET https://b?y HTTP/1.1"));
	assert_text(part(head.path), "");
	assert_text(part(head.query), "y");
}

TEST(only_options_may_ask_for_the_asterisk)
{
	accepts(WITH_LINE("OPTIONS * HTTP/1.1"));
	assert_text(part(head.path), "*");
	refuses(400, WITH_LINE("GET * HTTP/1.1"));
}

TEST(a_malformed_request_line_gets_400)
{
	refuses(400, "GET\r\n");
	refuses(400, "GET \r\n");
	refuses(400, "GET /\r\n");
	refuses(400, " / HTTP/1.1\r\n");
	refuses(400, "GET  HTTP/1.1\r\n");
	refuses(400, "GET              \r\n");
	refuses(400, "GET \t/ HTTP/1.1\r\n");
	refuses(400, "GET\t/ HTTP/1.1\r\n");
	refuses(400, "G(T / HTTP/1.1\r\n");
	refuses(400, "GET / HTTP/1.1\t\r\n");
	refuses(400, "GET / http/1.1\r\n");
	refuses(400, "GET / HTTP/1.10\r\n");
}

TEST(several_spaces_may_stand_for_one_in_the_request_line)
{
	accepts(WITH_LINE("GET   /a?b  HTTP/1.1  "));
	assert_int_equal(head.method_len, 3);
	assert_text(part(head.path), "/a");
	assert_text(part(head.query), "b");
	refuses(400, "GET  /a  b  HTTP/1.1\r\n");
	refuses(400, "GET /a HTTP/1.0 HTTP/1.1\r\n");
}

TEST(a_malformed_target_gets_400)
{
	refuses(400, "GET a HTTP/1.1\r\n");
	refuses(400, "GET /a b HTTP/1.1\r\n");
	refuses(400, "GET /a#b HTTP/1.1\r\n");
	refuses(400, "GET /?a\rb HTTP/1.1\r\n");
	refuses(400, "GET /\0 HTTP/1.1\r\n");
	refuses(400, "GET http HTTP/1.1\r\n");
	refuses(400, "GET ftp://a/ HTTP/1.1\r\n");
	refuses(400, "GET http:///a HTTP/1.1\r\n");
	refuses(400, "GET http://:80/ HTTP/1.1\r\n");
	refuses(400, "GET http://user@a/ HTTP/1.1\r\n");
}

TEST(another_major_version_gets_505_and_a_later_minor_is_served)
{
	refuses(505, "PRI * HTTP/2.0\r\n");
	refuses(505, "GET / HTTP/0.9\r\n");
	accepts(WITH_LINE("GET / HTTP/1.2"));
	assert_true(http_framing_persists(&head.framing));
}

TEST(connect_gets_501)
{
	refuses(501, WITH_LINE("CONNECT a:443 HTTP/1.1"));
}

TEST(an_empty_line_before_a_request_is_skipped)
{
	assert_int_equal(parse_bytes("\r\nGET", 5), HTTP_HEAD_BLANK);
	assert_int_equal(head.len, 2);
	assert_int_equal(parse_bytes("\nGET", 4), HTTP_HEAD_BLANK);
	assert_int_equal(head.len, 1);
}

TEST(a_head_with_bare_line_feeds_is_the_last_on_its_connection)
{
	static const char *const heads[] = {"GET /a HTTP/1.1\nHost: a\nA:\nB: b \n\n",
					    "GET /a HTTP/1.1\nHost: a\r\nA:\nB: b\r\n\r\n",
					    "GET /a HTTP/1.1\r\nHost: a\r\nA:\r\nB: b\r\n\n",
					    "GET /a HTTP/1.0\nConnection: keep-alive\nA:\nB:b\n\n"};

	for (size_t i = 0; i < sizeof(heads) / sizeof(heads[0]); i++) {
		accepts(heads[i]);
		assert_int_equal(head.len, strlen(heads[i]));
		assert_text(part(head.path), "/a");
		assert_text(http_head_find_field(&head, input, &fields, "a", 0), "");
		assert_text(http_head_find_field(&head, input, &fields, "b", 0), "b");
		assert_null(http_head_find_field(&head, input, &fields, "c", 0).data);
		assert_false(http_framing_persists(&head.framing));
	}
}

TEST(a_bare_line_feed_cannot_hide_a_header_inside_another)
{
	refuses(400, GET "Host: a\n");
	refuses(400, POST "Name: a\nTransfer-Encoding: chunked\r\n\r\n");
	refuses(400, "GET / HTTP/1.1\nName: a\rb\n");
	refuses(400, "GET / HTTP/1.1\nName: a\r\r\n");
}

TEST(a_malformed_field_gets_400)
{
	refuses(400, POST "Name : a\r\n");
	refuses(400, POST "Name: a\r\n folded\r\n");
	refuses(400, POST ": a\r\n");
	refuses(400, POST "Name\r\n");
	refuses(400, POST "Name: a\rb\r\n");
	refuses(400, POST "Name: a\0b\r\n");
	refuses(400, POST "Name: a\x7f\r\n");
	accepts(POST "Name: caf\xc3\xa9\t\"x\"\r\nEmpty:\r\n\r\n");
}

TEST(http_1_1_needs_exactly_one_valid_host)
{
	refuses(400, GET "\r\n");
	refuses(400, "GET http://a/ HTTP/1.1\r\n\r\n");
	refuses(400, POST "Host: a\r\n");
	refuses(400, GET "Host: a b\r\n");
	refuses(400, GET "Host: a/b\r\n");
	refuses(400, GET "Host: a\rb\r\n");
	accepts(GET "Host: \r\n\r\n");
	accepts("GET / HTTP/1.0\r\n\r\n");
}

TEST(the_version_and_the_connection_header_decide_persistence)
{
	accepts(POST "Connection: te,, CLOSE \r\n\r\n");
	assert_false(http_framing_persists(&head.framing));
	accepts(POST "Connection: closed\r\n\r\n");
	assert_true(http_framing_persists(&head.framing));
	accepts("GET / HTTP/1.0\r\n\r\n");
	assert_false(http_framing_persists(&head.framing));
	accepts("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
	assert_true(http_framing_persists(&head.framing));
}

TEST(a_length_is_digits_and_comes_once)
{
	accepts(POST "Content-Length: 0000000000000000000000012\r\n\r\n");
	assert_int_equal(head.framing.body_length, 12);
	refuses(400, POST "Content-Length:\r\n");
	refuses(400, POST "Content-Length: +1\r\n");
	refuses(400, POST "Content-Length: -1\r\n");
	refuses(400, POST "Content-Length: 0x1\r\n");
	refuses(400, POST "Content-Length: 1, 1\r\n");
	refuses(400, POST "Content-Length: 1\r\nContent-Length: 1\r\n");
}

TEST(ambiguous_framing_gets_400)
{
	accepts(POST "Transfer-Encoding: Chunked\r\n\r\n");
	assert_int_equal(head.framing.body_length, GYRE_HTTP_UNSIZED);
	refuses(400, POST "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n");
	refuses(400, POST "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n");
	refuses(400, POST "Transfer-Encoding: chunked, gzip\r\n");
	refuses(400, POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n");
	refuses(400, POST "Transfer-Encoding: identity\r\n\r\n");
	refuses(400, POST "Transfer-Encoding:\r\n");
	refuses(400, "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n");
}

TEST(an_unknown_coding_under_the_chunks_gets_501)
{
	refuses(501, POST "Transfer-Encoding: gzip, chunked\r\n\r\n");
}

TEST(only_http_1_1_with_a_body_expects_continue)
{
	accepts(POST "Expect: 100-Continue\r\nContent-Length: 1\r\n\r\n");
	assert_true(head.flags & HTTP_EXPECTS_CONTINUE);
	accepts(POST "Expect: 100-continue\r\n\r\n");
	assert_false(head.flags & HTTP_EXPECTS_CONTINUE);
	accepts("POST / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n");
	assert_false(head.flags & HTTP_EXPECTS_CONTINUE);
	refuses(417, POST "Expect: more\r\n\r\n");
}

TEST(a_length_above_the_limit_gets_413_and_never_wraps)
{
	accepts(POST "Content-Length: 1000\r\n\r\n");
	refuses(413, POST "Content-Length: 1001\r\n\r\n");
	refuses(413, POST "Content-Length: 18446744073709551615\r\n\r\n");
	refuses(413, POST "Content-Length: 18446744073709551617\r\n\r\n");
}

/* Parses a head that has a run of zeroes in place of its "%0*d". Returns its error status, or 0. */
static unsigned int padded(const char *format, size_t zeroes)
{
	char text[256];

	parse_bytes(text, snprintf(text, sizeof(text), format, (int)zeroes, 0));
	return head.error_status;
}

TEST(the_limits_on_the_line_and_the_head_are_exact)
{
	size_t line_room = limits.request_line - strlen(GET);
	size_t head_room = limits.head - strlen(POST "A:\r\n\r\n");

	assert_int_equal(padded(WITH_LINE("GET /%0*d HTTP/1.1"), line_room), 0);
	assert_int_equal(padded(WITH_LINE("GET /%0*d HTTP/1.1"), line_room + 1), 414);
	assert_int_equal(padded(POST "A:%0*d\r\n\r\n", head_room), 0);
	assert_int_equal(padded(POST "A:%0*d\r\n\r\n", head_room + 1), 431);
	assert_int_equal(padded(POST "A:%0*d", limits.head), 431);
}

TEST(a_trickling_head_is_not_searched_again)
{
	char text[] = POST "Name: unfinished";

	head = (struct http_head){0};
	assert_int_equal(http_parse_request_head(&head, &limits, text, strlen(text) - 1, &fields),
			 HTTP_HEAD_PARTIAL);
	memset(text, '\n', strlen(text) - 1);
	assert_int_equal(http_parse_request_head(&head, &limits, text, strlen(text), &fields),
			 HTTP_HEAD_PARTIAL);
}

TEST(fields_are_given_in_order_without_the_spaces_around_their_values)
{
	static const char *const expected[][2] = {{"Host", "a"}, {"A", "one"}, {"a", ""}};
	struct gyre_http_text name, value;
	size_t cursor = 0;

	accepts(POST "A:\tone \r\na:\r\n\r\n");
	for (size_t i = 0; i < sizeof(expected) / sizeof(expected[0]); i++) {
		assert_true(http_head_next_field(&head, input, &fields, &cursor, &name, &value));
		assert_text(name, expected[i][0]);
		assert_text(value, expected[i][1]);
	}
	assert_false(http_head_next_field(&head, input, &fields, &cursor, &name, &value));
}

TEST(any_one_wrong_byte_gives_the_same_result_however_it_is_split)
{
	static const char wrong[] = "\0\r\n\t :,?\xff";
	char text[] = "PUT http://a/b?c HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\n";

	for (size_t at = 0; at < sizeof(text) - 1; at++) {
		char right = text[at];

		for (size_t i = 0; i < sizeof(wrong) - 1; i++) {
			text[at] = wrong[i];
			parse_bytes(text, sizeof(text) - 1);
		}
		text[at] = right;
	}
}
