/*
 * The protocol between gyre-ctl and a running server. Both sides include this header, so it uses
 * nothing of DPDK's. The protocol is private: scripts should use gyre-ctl's --json instead.
 *
 * The client connects to the server's socket, and each side checks the other's user with
 * SO_PEERCRED. The client sends one request, a line of JSON with "protocol", "command" and the
 * command's arguments. The server answers with a series of messages:
 *
 *   1. one CTL_MESSAGE_JSON, which for stats, log-level and drain is the whole result;
 *   2. for the other commands, any number of records of one kind;
 *   3. CTL_MESSAGE_END, which for reload has the result.
 *
 * CTL_MESSAGE_ERROR may take the place of any of these, and also ends the answer. A client that
 * shuts down its sending side asks the server to end a capture or a trace, and still gets the rest.
 */
#ifndef GYRE_CONTROL_CTL_PROTOCOL_H
#define GYRE_CONTROL_CTL_PROTOCOL_H

#include <stdint.h>

#define CTL_PROTOCOL_VERSION 1

/* The server's abstract Unix socket is named by this prefix, its name, "/" and random hex digits.
 */
#define CTL_SOCKET_PREFIX "gyre/"
#define CTL_MAX_NAME_BYTES 32
#define CTL_SOCKET_ID_DIGITS 16

#define CTL_MAX_REQUEST_BYTES 65536
#define CTL_MAX_MESSAGE_BYTES (64 << 20)
#define CTL_MAX_ERROR_BYTES 1024
#define CTL_MAX_ROW_BYTES 2048
#define CTL_MAX_FILTER_INSTRUCTIONS 1024
#define CTL_MAX_WORKERS 64

enum ctl_message_kind {
	CTL_MESSAGE_JSON = 'J',	  /* a JSON value */
	CTL_MESSAGE_ROW = 'R',	  /* a connection: see CTL_CONN_COLUMNS */
	CTL_MESSAGE_PACKET = 'P', /* a struct ctl_packet_header, and then the frame's bytes */
	CTL_MESSAGE_ERROR = 'E',  /* the reason for a failure, as text */
	CTL_MESSAGE_END = 'Z',	  /* a JSON object; after records it has "lost" and "stopped" */
};

/* This precedes each message's bytes. Numbers are in the machine's byte order. */
struct ctl_message_header {
	uint32_t kind, len;
};

struct ctl_packet_header {
	uint64_t time_ns;    /* since 1970 */
	uint64_t wire_bytes; /* the frame's length before the filter cut it short */
};

/*
 * A row has one JSON scalar for each of these columns, with spaces between them. The answer's first
 * message names the columns. Those that start with _ are for computing rates, and are not shown.
 */
/* clang-format off */
#define CTL_CONN_COLUMNS(X) \
	X(local) X(remote) X(_serial) X(_time_us) X(_acked) X(_received) X(worker) X(state) \
	X(receive_queue) X(send_queue) X(unacked) X(lost) X(replies) X(held) X(recovery) \
	X(backoff) X(rtt_us) X(rttvar_us) X(min_rtt_us) X(mss) X(cwnd) X(ssthresh) X(send_window) \
	X(receive_window) X(silent_us)
/* clang-format on */

/*
 * A traced request is a JSON object with "worker", "about" and "times_ns". These are the indexes of
 * that array. Each time counts from the start of the trace, and is null if the event did not
 * happen. A request with tasks also has "steps": pairs of a name and the time at which it began.
 */
enum ctl_time {
	CTL_TIME_RECEIVE,  /* the packet arrived */
	CTL_TIME_HANDLER,  /* the handler was called */
	CTL_TIME_HANDLED,  /* the handler returned */
	CTL_TIME_ENQUEUE,  /* the last job was submitted */
	CTL_TIME_START,	   /* that job started */
	CTL_TIME_FINISH,   /* that job finished */
	CTL_TIME_RETURN,   /* that job came back to its worker */
	CTL_TIME_TRANSMIT, /* the end of the reply was handed to the device */
	CTL_TIME_END,	   /* the trace stopped following the request */
	CTL_TIMES
};

#endif
