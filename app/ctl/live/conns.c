/* gyre-ctl conns: lists TCP connections. Without --sort, it keeps none of them in memory. */
#include "live/rows.h"
#include "live/text.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STATES                                                                               \
	"established, syn_sent, syn_received, fin_wait_1, fin_wait_2, close_wait, closing, " \
	"last_ack, time_wait, closed, all"
#define LINE "%-12s %7s %7s %3s %-21s %s\n"

/*
 * TCP may discard a little of what it had received. That must not look like a leap of nearly 2^32.
 */
#define MAX_STEP_BACK_BYTES (1 << 20)

#define AS_FIELD(name) unsigned int name;
#define FIND_COLUMN(name) listing->at.name = row_find(&listing->names, #name);

/* A connection's position in the first of the two listings that measure rates. */
struct first_sample {
	char *identity;
	uint64_t time_us;
	uint32_t acked, received;
};

struct rates {
	bool are_known;
	double send, receive; /* bytes a second */
};

struct kept_row {
	char *text;
	double sort_key;
	struct rates rates;
};

struct listing {
	json_t *filter;
	bool wants_json, wants_rates;
	const char *sort_column;
	uint64_t limit, interval_us, printed;

	struct row names;
	struct {
		CTL_CONN_COLUMNS(AS_FIELD)
	} at;
	struct first_sample *first_samples;
	size_t first_sample_count;
	struct kept_row *kept;
	size_t kept_count;
};

static uint64_t number_at(const struct row *row, unsigned int column)
{
	return strtoull(row->cells[column], NULL, 10);
}

/* Returns the array with room for element number `count`. Its capacity doubles when it is full. */
static void *grow_array(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array
				   : check_alloc(reallocarray(array, count ? 2 * count : 1, size));
}

static void open_listing(struct listing *listing, struct session *session)
{
	json_t *opening = session_open(session, "conns", json_copy(listing->filter));
	const char *columns = text_of(opening, "columns");

	row_split(&listing->names, columns, strlen(columns), 0);
	CTL_CONN_COLUMNS(FIND_COLUMN)
	json_decref(opening);
}

static bool next_row(const struct listing *listing, struct session *session, struct row *row)
{
	if (!session_next(session, CTL_MESSAGE_ROW))
		return false;
	row_split(row, session->data, session->len, listing->names.count);
	return true;
}

static void identify(const struct listing *listing, const struct row *row,
		     char identity[CTL_MAX_ROW_BYTES])
{
	snprintf(identity, CTL_MAX_ROW_BYTES, "%s%s%s", row->cells[listing->at._serial],
		 row->cells[listing->at.remote], row->cells[listing->at.local]);
}

static int by_identity(const void *a, const void *b)
{
	return strcmp(((const struct first_sample *)a)->identity,
		      ((const struct first_sample *)b)->identity);
}

/* Sequence numbers mean nothing before the handshake, and TIME-WAIT has none. */
static bool has_sequence(const struct listing *listing, const struct row *row)
{
	const char *state = row->cells[listing->at.state];

	return !strstr(state, "syn_") && !strstr(state, "time_wait");
}

static void take_first_samples(struct listing *listing)
{
	char identity[CTL_MAX_ROW_BYTES];
	struct session session;
	struct row row;

	open_listing(listing, &session);
	while (next_row(listing, &session, &row)) {
		if (!has_sequence(listing, &row))
			continue;
		identify(listing, &row, identity);
		listing->first_samples =
			grow_array(listing->first_samples, listing->first_sample_count,
				   sizeof(struct first_sample));
		listing->first_samples[listing->first_sample_count++] = (struct first_sample){
			check_alloc(strdup(identity)), number_at(&row, listing->at._time_us),
			number_at(&row, listing->at._acked),
			number_at(&row, listing->at._received)};
	}
	session_close_listing(&session);
	if (listing->first_samples)
		qsort(listing->first_samples, listing->first_sample_count,
		      sizeof(struct first_sample), by_identity);
	sleep(listing->interval_us / 1000000);
	usleep(listing->interval_us % 1000000);
}

static double rate_of(uint32_t before, uint32_t after, double seconds)
{
	return before - after < MAX_STEP_BACK_BYTES ? 0 : (after - before) / seconds;
}

static struct rates find_rates(const struct listing *listing, const struct row *row)
{
	char identity[CTL_MAX_ROW_BYTES];

	if (!listing->first_samples || !has_sequence(listing, row))
		return (struct rates){0};
	identify(listing, row, identity);

	const struct first_sample *first =
		bsearch(&(struct first_sample){.identity = identity}, listing->first_samples,
			listing->first_sample_count, sizeof(*first), by_identity);
	uint64_t now_us = number_at(row, listing->at._time_us);

	if (!first || now_us <= first->time_us)
		return (struct rates){0};

	double seconds = (double)(now_us - first->time_us) / 1e6;

	return (struct rates){
		true, rate_of(first->acked, number_at(row, listing->at._acked), seconds),
		rate_of(first->received, number_at(row, listing->at._received), seconds)};
}

static void print_if_set(const char *name, const char *cell)
{
	if (cell[0] && strcmp(cell, "0") != 0)
		printf(" %s:%s", name, cell);
}

static void print_text(const struct listing *listing, struct row *row, struct rates rates)
{
	const char *const *cells = row->cells;

	row_make_plain(row);
	printf(LINE, cells[listing->at.state], cells[listing->at.receive_queue],
	       cells[listing->at.send_queue], cells[listing->at.worker], cells[listing->at.local],
	       cells[listing->at.remote]);
	if (!cells[listing->at.mss][0])
		return;
	fputs("   ", stdout);
	if (rates.are_known)
		printf(" send:%sbit/s receive:%sbit/s", scaled(8 * rates.send),
		       scaled(8 * rates.receive));
	if (cells[listing->at.rtt_us][0])
		printf(" rtt:%s/%s", duration((double)number_at(row, listing->at.rtt_us) / 1e6),
		       duration((double)number_at(row, listing->at.rttvar_us) / 1e6));
	printf(" mss:%s cwnd:%s wnd:%s/%s", cells[listing->at.mss], cells[listing->at.cwnd],
	       cells[listing->at.send_window], cells[listing->at.receive_window]);
	if (cells[listing->at.silent_us][0])
		printf(" silent:%s", duration((double)number_at(row, listing->at.silent_us) / 1e6));
	print_if_set("ssthresh", cells[listing->at.ssthresh]);
	print_if_set("unacked", cells[listing->at.unacked]);
	print_if_set("lost", cells[listing->at.lost]);
	print_if_set("recovery", cells[listing->at.recovery]);
	print_if_set("backoff", cells[listing->at.backoff]);
	print_if_set("replies", cells[listing->at.replies]);
	print_if_set("held", cells[listing->at.held]);
	putchar('\n');
}

static void print_row(struct listing *listing, struct row *row, struct rates rates)
{
	bool is_first = listing->printed++ == 0;

	if (!listing->wants_json) {
		print_text(listing, row, rates);
		return;
	}
	fputs(is_first ? "\n  {" : ",\n  {", stdout);
	row_print_fields(&listing->names, row);
	if (rates.are_known)
		printf(", \"send_rate\": %.0f, \"receive_rate\": %.0f}", rates.send, rates.receive);
	else
		fputs(", \"send_rate\": null, \"receive_rate\": null}", stdout);
}

static void keep_row(struct listing *listing, const struct session *session, const struct row *row)
{
	struct kept_row kept = {.text = check_alloc(strndup(session->data, session->len)),
				.rates = find_rates(listing, row)};

	if (listing->sort_column)
		kept.sort_key =
			(double)number_at(row, row_find(&listing->names, listing->sort_column));
	else
		kept.sort_key = kept.rates.are_known ? kept.rates.send + kept.rates.receive : -1;
	listing->kept = grow_array(listing->kept, listing->kept_count, sizeof(kept));
	listing->kept[listing->kept_count++] = kept;
}

static int by_falling_key(const void *a, const void *b)
{
	double ours = ((const struct kept_row *)a)->sort_key;
	double theirs = ((const struct kept_row *)b)->sort_key;

	return (ours < theirs) - (ours > theirs);
}

static void print_kept(struct listing *listing)
{
	struct row row;

	if (listing->kept)
		qsort(listing->kept, listing->kept_count, sizeof(struct kept_row), by_falling_key);
	for (size_t i = 0; i < listing->kept_count && i < listing->limit; i++) {
		const struct kept_row *kept = &listing->kept[i];

		row_split(&row, kept->text, strlen(kept->text), 0);
		print_row(listing, &row, kept->rates);
	}
}

static void list(struct listing *listing)
{
	struct session session;
	struct row row;

	if (listing->wants_rates)
		take_first_samples(listing);
	open_listing(listing, &session);
	if (listing->wants_json)
		putchar('[');
	else
		printf(LINE, "STATE", "RECV-Q", "SEND-Q", "WKR", "LOCAL", "REMOTE");
	while (listing->printed < listing->limit && next_row(listing, &session, &row)) {
		if (listing->wants_rates || listing->sort_column)
			keep_row(listing, &session, &row);
		else
			print_row(listing, &row, (struct rates){0});
	}
	print_kept(listing);
	if (listing->wants_json)
		puts(listing->printed > 0 ? "\n]" : "]");
	session_close_listing(&session);
}

/* We also accept the states with hyphens, as ss(8) writes them. */
static void read_state(json_t *filter)
{
	for (char *hyphen; (hyphen = strchr(optarg, '-'));)
		*hyphen = '_';
	for (char *rest = strdupa(STATES), *name; (name = strtok_r(rest, ", ", &rest));) {
		if (strcmp(name, optarg) == 0) {
			json_array_append_new(json_object_get(filter, "states"), json_string(name));
			return;
		}
	}
	usage_error("--state takes one of " STATES "; not %s", optarg);
}

static void read_remote(json_t *filter)
{
	char *slash = strchr(optarg, '/');
	bool is_v6 = strchr(optarg, ':');
	struct in6_addr address;

	if (slash)
		*slash = '\0';
	if (inet_pton(is_v6 ? AF_INET6 : AF_INET, optarg, &address) != 1)
		usage_error("--remote takes an IP address or a subnet, not %s", optarg);
	json_object_set_new(filter, "remote", json_string(optarg));
	json_object_del(filter, "bits");
	if (!slash)
		return;
	optarg = slash + 1;
	json_object_set_new(
		filter, "bits",
		json_integer((json_int_t)command_number("a prefix", 0, is_v6 ? 128 : 32)));
}

static void read_sort(struct listing *listing)
{
	listing->wants_rates = strcmp(optarg, "rate") == 0;
	listing->sort_column = strcmp(optarg, "rtt") == 0	      ? "rtt_us"
			       : strcmp(optarg, "send-queue") == 0    ? "send_queue"
			       : strcmp(optarg, "receive-queue") == 0 ? "receive_queue"
								      : NULL;
	if (!listing->wants_rates && !listing->sort_column)
		usage_error("--sort takes rate, rtt, send-queue or receive-queue, not %s", optarg);
}

static void set_number(json_t *filter, const char *flag, uint64_t min, uint64_t max)
{
	json_object_set_new(filter, flag + strlen("--"),
			    json_integer((json_int_t)command_number(flag, min, max)));
}

static int run(int argc, char **argv)
{
	static const struct option flags[] = {
		{"state", required_argument, NULL, 's'},
		{"port", required_argument, NULL, 'p'},
		{"remote", required_argument, NULL, 'r'},
		{"worker", required_argument, NULL, 'w'},
		{"sort", required_argument, NULL, 'o'},
		{"limit", required_argument, NULL, 'l'},
		{"interval", required_argument, NULL, 'i'},
		{"json", no_argument, NULL, 'j'},
		INSTANCE_FLAGS,
		{0},
	};
	/* This is static, since freeing a million rows one by one would only delay the exit. */
	static struct listing listing = {.limit = UINT64_MAX, .interval_us = 1000000};

	listing.filter = check_alloc(json_pack("{s[]}", "states"));
	for (int flag; (flag = instance_flag(argc, argv, flags, ":")) >= 0;) {
		if (flag == 's')
			read_state(listing.filter);
		else if (flag == 'p')
			set_number(listing.filter, "--port", 1, UINT16_MAX);
		else if (flag == 'r')
			read_remote(listing.filter);
		else if (flag == 'w')
			set_number(listing.filter, "--worker", 0, UINT16_MAX);
		else if (flag == 'o')
			read_sort(&listing);
		else if (flag == 'l')
			listing.limit = command_number("--limit", 1, INT64_MAX);
		else if (flag == 'i')
			listing.interval_us = command_duration_us("--interval", 10000);
		else
			listing.wants_json = true;
	}
	command_operand(argc, argv, NULL);
	list(&listing);
	return EXIT_SUCCESS;
}

const struct command conns_command = {
	.name = "conns",
	.synopsis = "[FILTER...] [--sort KEY] [--limit N] [--json]",
	.summary = "List a server's TCP connections",
	.help = "  --state STATE     such as established, or all; repeatable. By default, all but\n"
		"                    time_wait\n"
		"  --port N          at either end\n"
		"  --remote SUBNET   the peer's address, or ADDRESS/BITS\n"
		"  --worker N        of this worker\n"
		"  --sort KEY        rate, rtt, send-queue or receive-queue; the largest first\n"
		"  --interval TIME   over which rates are measured; default 1s\n"
		"  --limit N         print no more than this\n"
		"  --json            print an array with an object for each\n" INSTANCE_HELP,
	.list_flag = "state",
	.run = run,
};
