/* Following Linux's addresses. The test plays Linux, which lists none. */
#include "kernel/kernel.h"
#include "unit/test.h"

#include <ifaddrs.h>

static struct claims claims;
static struct kernel kernel = {.ports[0].claims = &claims};
static int watch[2];
static bool changes_while_listing;

int getifaddrs(struct ifaddrs **ifap)
{
	*ifap = NULL;
	return changes_while_listing && send(watch[1], "", 1, 0) < 0 ? -1 : 0;
}

TEST(an_address_stays_shared_if_the_list_that_lacks_it_was_read_during_a_change)
{
	struct claimed_address *address = claims_add_address(&claims, (uint32_t[]){1, 2, 3, 4});

	assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, watch), 0);
	kernel.netlink_fd = watch[0];
	address->is_linuxs = changes_while_listing = true;
	assert_int_equal(addresses_refresh(&kernel), 0);
	assert_true(address->is_linuxs);
	changes_while_listing = false;
	assert_int_equal(addresses_refresh(&kernel), 0);
	assert_false(address->is_linuxs);
	close(watch[0]);
	close(watch[1]);
}
