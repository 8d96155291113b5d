/* Opens the listeners. */
#include "proxy.h"

/* The library applies tls.cert only to the service's ports, and would leave any other one plain. */
static const struct gyre_tls *tls_of(const struct proxy *proxy, const struct listen_item *item)
{
	if (item->is_plain)
		return GYRE_TLS_OFF;
	return item->addr.port ? gyre_worker_tls(proxy->worker) : NULL;
}

static const char *describe(int err)
{
	switch (err) {
	case -EADDRNOTAVAIL:
		return "is not one of our addresses";
	case -EADDRINUSE:
		return "overlaps an earlier item";
	case -EMFILE:
		return "makes more than 62 pairs of an address and a port";
	default:
		return "can't be listened on";
	}
}

int listeners_start(struct proxy *proxy, struct gyre_conn_opts *opts)
{
	const struct gyre_setting_list *listen = &proxy_settings(proxy)->listen;
	int err = listen->count == 0 ? gyre_listen(proxy->worker, NULL, opts, NULL) : 0;
	struct listen_item item;

	for (size_t i = 0; err == 0 && i < listen->count; i++) {
		listen_parse(listen->items[i], &item);
		opts->tls = tls_of(proxy, &item);
		err = gyre_listen(proxy->worker, &item.addr, opts, NULL);
		if (err < 0 && gyre_worker_index(proxy->worker) == 0)
			gyre_log(GYRE_LOG_ERROR, "proxy.listen: %s %s", listen->items[i],
				 describe(err));
	}
	return err;
}
