/*
 * Keeping a slow peer from filling a mailbox with sends that wait for it.
 *
 * A connection's sends may take only a small share of the mailbox, and of the buffers that they
 * pin. Many slow peers still add up, so there is also a rule like that of the budget's reserve:
 * once either is half used, a connection may have only one such send on its way. The sender of
 * another waits for that connection alone, and so holds up no other mail.
 *
 * A connection's sends return in order, so the mailer's hash table has only the newest of each.
 */
#include "mail/mail.h"

/* By default a share is 256 mails, which is twice what a worker takes in a turn, and 4 MiB. */
#define SHARES 16

/* A handle starts with its worker's count of handles, which spreads them evenly. */
static struct waiting_sends *bucket_of(struct gyre_mailer *mailer, struct gyre_handle conn)
{
	return &mailer->waiting_sends[conn.opaque[0] % WAITING_SEND_BUCKETS];
}

static struct gyre_mail *find_newest(struct gyre_mailer *mailer, struct gyre_handle conn)
{
	struct gyre_mail *mail = LIST_FIRST(bucket_of(mailer, conn));

	while (mail && memcmp(&mail->waiting_send.conn, &conn, sizeof(conn)) != 0)
		mail = LIST_NEXT(mail, waiting_send.link);
	return mail;
}

/* Whether the connection has reached its share, or this part of it, of the mail or of pinned. */
static bool has_share(const struct gyre_mail *newest, const struct buf_store *pinned,
		      unsigned int divisor)
{
	return newest->waiting_send.sends >= newest->from->hub->depth / SHARES / divisor ||
	       (pinned && newest->waiting_send.blocks >= pinned->pool.count / SHARES / divisor);
}

int waiting_send_admit(struct gyre_mailer *mailer, struct gyre_handle conn,
		       const struct buf_store *pinned, struct refusal *refusal)
{
	struct gyre_mail *newest = find_newest(mailer, conn);
	bool is_scarce =
		mailer->out >= mailer->hub->depth / 2 || (pinned && buf_store_is_scarce(pinned));

	if (!newest || (!is_scarce && !has_share(newest, pinned, 1)))
		return 0;
	return refusal ? wait_list_refuse(&newest->waiting_send.waiters, 0, 0, refusal) : -EAGAIN;
}

/* Only a worker's mailer has a context, and only there can anybody wait. */
static void wake_senders(struct gyre_mail *mail)
{
	if (mail->from->ctx)
		wait_list_wake_all(&mail->from->ctx->wait_queues, &mail->waiting_send.waiters);
}

void waiting_send_add(struct gyre_mail *mail, struct gyre_handle conn)
{
	struct gyre_mail *older = find_newest(mail->from, conn);

	/* A buffer that is sent in consecutive pieces counts once. */
	mail->pinned_blocks =
		mail->buf && !(older && older->buf == mail->buf) ? mail->buf->blocks : 0;
	mail->is_waiting_send = true;
	mail->waiting_send.conn = conn;
	mail->waiting_send.sends = 1;
	mail->waiting_send.blocks = mail->pinned_blocks;
	list_init(&mail->waiting_send.waiters);
	if (older) {
		mail->waiting_send.sends += older->waiting_send.sends;
		mail->waiting_send.blocks += older->waiting_send.blocks;
		list_splice_back(&mail->waiting_send.waiters, &older->waiting_send.waiters);
		LIST_REMOVE(older, waiting_send.link);
	}
	LIST_INSERT_HEAD(bucket_of(mail->from, conn), mail, waiting_send.link);
}

/*
 * Senders go on at half of the share, so that a steady stream does not run dry. The totals are kept
 * from falling too low, because sends may overtake each other once their connection has ended.
 */
void waiting_send_remove(struct gyre_mail *mail)
{
	struct gyre_mail *newest = find_newest(mail->from, mail->waiting_send.conn);

	wake_senders(mail);
	if (newest == mail) {
		LIST_REMOVE(mail, waiting_send.link);
	} else if (newest) {
		newest->waiting_send.sends -= newest->waiting_send.sends > 1;
		newest->waiting_send.blocks -=
			RTE_MIN(newest->waiting_send.blocks, (uint32_t)mail->pinned_blocks);
		if (!has_share(newest, mail->buf ? mail->buf->store : NULL, 2))
			wake_senders(newest);
	}
}
