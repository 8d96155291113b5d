/* The connection's worker reads the pinned item itself, whichever worker owns it. */
#include "transfer.h"

#include "fetch.h"

#include <gyre/gyre.h>

#include <string.h>

void transfer_begin(struct transfer *transfer, struct pin *pin)
{
	*transfer = (struct transfer){pin, item_value(pin->item), pin->item->value_len};
}

static int send_span(struct transfer *transfer, struct gyre_conn *conn)
{
	struct cursor cursor = transfer->cursor;
	size_t len;
	char *bytes;
	int err = gyre_conn_demand(conn, &len);

	if (err < 0)
		return err;
	len = cursor_next_span(&cursor, len < transfer->left ? len : transfer->left, &bytes);
	err = gyre_conn_send(conn, bytes, len);
	if (err < 0)
		return err;
	transfer->cursor = cursor;
	transfer->left -= len;
	return 0;
}

int transfer_continue(struct transfer *transfer, struct gyre_conn *conn,
		      const struct request *request)
{
	const char *tail = fetch_tail(request);
	int err = 0;

	while (err == 0 && transfer->left > 0)
		err = send_span(transfer, conn);
	if (err == 0)
		err = gyre_conn_send(conn, tail, strlen(tail));
	if (err == 0)
		transfer_end(transfer);
	return err;
}

void transfer_end(struct transfer *transfer)
{
	if (transfer->pin)
		pin_release(transfer->pin);
	*transfer = (struct transfer){0};
}

int reserve_answer(struct gyre_conn *conn, size_t len, struct gyre_reply **reply)
{
	int err = gyre_reply_reserve(conn, len, reply);

	if (err != -EMSGSIZE)
		return err;

	struct gyre_addr peer = gyre_conn_remote(conn);
	char text[GYRE_ADDR_TEXT_SIZE];

	gyre_log(GYRE_LOG_WARNING, "reset %s, whose answer has %zu bytes; raise tcp.send_buffer",
		 gyre_addr_format(&peer, text), len);
	gyre_conn_abort(conn);
	return err;
}
