/* Connects to a target, for a client or a health check, with TLS if the settings ask for it. */
#include "proxy.h"

int upstream_tls_create(struct proxy *proxy)
{
	const struct settings *settings = proxy_settings(proxy);
	struct gyre_tls_cert cert;
	const struct gyre_tls_opts opts = settings_upstream_tls(settings, &cert);

	if (!settings->upstream_tls)
		return 0;
	return gyre_tls_client_create(proxy->worker, &opts, &proxy->upstream_tls);
}

int target_connect(const struct proxy *proxy, const struct target *target,
		   const struct gyre_conn *client, struct gyre_conn **conn)
{
	const char *name = proxy_settings(proxy)->upstream_name;
	struct gyre_conn *started;
	int err = gyre_connect(client ? proxy->connector : proxy->prober, &target->key.addr, NULL,
			       &started);

	if (err < 0)
		return err;
	if (proxy->upstream_tls)
		err = gyre_connect_set_tls(started, proxy->upstream_tls,
					   is_set(name) ? name : target->name);
	/* Without the header, the upstream would believe one that the client wrote itself. */
	if (err == 0)
		err = proxy_protocol_send(proxy, started, client);
	if (err < 0)
		gyre_conn_abort(started);
	else
		*conn = started;
	if (err == -EAGAIN)
		return -ENOBUFS;
	return err == -EINVAL ? -EPROTO : err;
}
