/* A program's say in /readyz. */
#include "unit/script.h"
#include "worker/dataplane.h"

static struct dataplane dataplane;
static struct gyre_worker workers[2];

static void describe_a_ready_service(void)
{
	memset(workers, 0, sizeof(workers));
	dataplane.is_ready = true;
	dataplane.loop_count = RTE_DIM(workers);
	for (size_t i = 0; i < RTE_DIM(workers); i++)
		dataplane.loops[i].worker = &workers[i];
}

FIXTURE(.set_up = describe_a_ready_service);

static const char *shown_for(const char *reason)
{
	unready_set(&workers[0].unready, reason);
	return dataplane_why_not_ready(&dataplane);
}

TEST(service_is_unready_until_every_worker_has_taken_its_reason_back)
{
	assert_null(dataplane_why_not_ready(&dataplane));
	unready_set(&workers[1].unready, "no database");
	assert_string_equal(shown_for("every upstream is down"), "every upstream is down");
	assert_string_equal(shown_for(NULL), "no database");
	assert_null(dataplane_why_not_healthy(&dataplane));
	unready_set(&workers[1].unready, NULL);
	assert_null(dataplane_why_not_ready(&dataplane));
}

TEST(any_reason_is_shown_as_one_line_of_text)
{
	char reason[GYRE_UNREADY_REASON_MAX + 2] = "";

	assert_string_equal(shown_for("a\r\nb\xff"), "a\\x0d\\x0ab\\xff");
	assert_string_equal(shown_for(""), "not ready");
	memset(reason, '\n', GYRE_UNREADY_REASON_MAX);
	assert_int_equal(strlen(shown_for(reason)), strlen("\\x0a") * GYRE_UNREADY_REASON_MAX);
	memset(reason, 'x', GYRE_UNREADY_REASON_MAX + 1);
	assert_string_equal(shown_for(reason) + GYRE_UNREADY_REASON_MAX - 4, "x...");
}
