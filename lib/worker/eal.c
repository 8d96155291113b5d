/* Writing EAL's command line and starting it. Its log is hidden unless the user asks for it. */
#include "worker/eal.h"

#include "base/clock.h"
#include "kernel/kernel.h"
#include "machine/cpulist.h"
#include "port/port.h"

#include <argz.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <rte_malloc.h>

static char first_dpdk_error[200];
static char telemetry_error[256];
static const char *xdp_filter_path;
static bool is_starting;

/*
 * When all of DPDK 24.11's mempool drivers are installed, its table has no room for the last one
 * that it loads, and it logs an error at every start. Gyre's own drivers are registered first, so
 * that error never explains a failure. Nor do those of a TAP device whose kernel lacks the queueing
 * disciplines for DPDK's flow rules, which would hide the error of a later port.
 */
static bool is_harmless(const char *text, size_t len)
{
	static const char *const parts[] = {"Maximum number of mempool ops", "qdisc",
					    "Disabling rte flow support"};

	for (size_t i = 0; i < RTE_DIM(parts); i++)
		if (memmem(text, len, parts[i], strlen(parts[i])))
			return true;
	return false;
}

static ssize_t keep_first_error(__rte_unused void *cookie, const char *text, size_t len)
{
	if (!first_dpdk_error[0] && rte_log_cur_msg_loglevel() <= (int)RTE_LOG_ERR &&
	    !is_harmless(text, len)) {
		snprintf(first_dpdk_error, sizeof(first_dpdk_error), "%.*s", (int)len, text);
		first_dpdk_error[strcspn(first_dpdk_error, "\n")] = '\0';
	}
	return (ssize_t)len;
}

static ssize_t drop_fatal_lines(void *real, const char *text, size_t len)
{
	if (!memmem(text, len, "EAL: FATAL", strlen("EAL: FATAL")))
		fwrite(text, 1, len, real);
	return (ssize_t)len;
}

/* EAL writes its reason for giving up both to its log and to stderr, so both are intercepted. */
static int init_quietly(int argc, char **argv)
{
	FILE *real = stderr;

	rte_openlog_stream(
		fopencookie(NULL, "w", (cookie_io_functions_t){.write = keep_first_error}));
	stderr = fopencookie(real, "w", (cookie_io_functions_t){.write = drop_fatal_lines});
	setlinebuf(stderr);

	int result = rte_eal_init(argc, argv);

	stderr = real;
	return result;
}

void eal_explain(struct error *error)
{
	size_t len = strlen(error->text);

	if (first_dpdk_error[0])
		snprintf(error->text + len, sizeof(error->text) - len, " (DPDK said: %s)",
			 first_dpdk_error);
}

static bool is_log_wanted(const struct config *config)
{
	for (char **arg = config->eal_args; *arg; arg++)
		if (strncmp(*arg, "--log-level", strlen("--log-level")) == 0)
			return true;
	return config->verbose;
}

static bool has_nic(const struct config *config)
{
	for (unsigned int i = 0; i < config->port_count; i++)
		if (config->ports[i].device.devargs && port_is_nic(config->ports[i].device.devargs))
			return true;
	return false;
}

bool eal_wants_hugepages(const struct config *config)
{
	if (config->memory.hugepages != HUGEPAGES_AUTO)
		return config->memory.hugepages == HUGEPAGES_YES;
	return has_nic(config);
}

/* Writes an argument such as "--lcores=0@(2-3),1@0,2@1". */
static void write_lcores(FILE *out, const struct cpu_plan *cpus)
{
	fprintf(out, "--lcores=0@(%s)", cpulist_format(&cpus->others).text);
	for (unsigned int lcore = FIRST_WORKER_LCORE; lcore < cpus->lcores; lcore++)
		if (cpus->cpu_of[lcore] == ANY_OTHER_CPU)
			fprintf(out, ",%u@(%s)", lcore, cpulist_format(&cpus->others).text);
		else
			fprintf(out, ",%u@%u", lcore, cpus->cpu_of[lcore]);
	fputc('\0', out);
}

static bool refuse_telemetry(const char *directory, const char *reason)
{
	snprintf(telemetry_error, sizeof(telemetry_error), "%.200s: %s", directory, reason);
	return false;
}

/*
 * Makes the runtime directory that EAL will choose, and returns whether it is usable. With an
 * unusable one, EAL would refuse to start, or put the socket in /tmp whatever the service's name. A
 * second instance with the same name gets a numbered socket in the same directory.
 */
static bool prepare_telemetry(const char *name)
{
	const char *root = getenv("RUNTIME_DIRECTORY");
	char path[PATH_MAX];
	struct stat status;

	if (!root)
		root = getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR") ?: "/tmp";
	if (strlen(root) + strlen(name) + sizeof("/dpdk//dpdk_telemetry.v2:999") >
	    RTE_SIZEOF_FIELD(struct sockaddr_un, sun_path))
		return refuse_telemetry(root, "too long for a socket's path");
	snprintf(path, sizeof(path), "%s/dpdk", root);
	mkdir(path, S_IRWXU);
	snprintf(path, sizeof(path), "%s/dpdk/%s", root, name);
	if ((mkdir(path, S_IRWXU) < 0 && errno != EEXIST) || access(path, W_OK | X_OK) < 0 ||
	    stat(path, &status) < 0)
		return refuse_telemetry(path, strerror(errno));
	return (S_ISDIR(status.st_mode) && status.st_uid == geteuid()) ||
	       refuse_telemetry(path, "not a directory of this user's");
}

const char *eal_telemetry_error(void)
{
	return telemetry_error[0] ? telemetry_error : NULL;
}

/* Returns whether --eal has this option, whose value may be attached or a separate argument. */
static bool user_has_option(const struct config *config, const char *option)
{
	size_t len = strlen(option);
	bool is_short = option[1] != '-';

	for (char **arg = config->eal_args; *arg && strcmp(*arg, "--") != 0; arg++)
		if (strncmp(*arg, option, len) == 0 &&
		    (is_short || (*arg)[len] == '\0' || (*arg)[len] == '='))
			return true;
	return false;
}

static void write_switch(FILE *out, const struct config *config, const char *option)
{
	if (!user_has_option(config, option))
		fprintf(out, "%s%c", option, 0);
}

static void write_device(FILE *out, const struct config *config, const char *devargs)
{
	fprintf(out, "--%s=%s", port_is_pci(devargs) ? "allow" : "vdev", devargs);
	if (xdp_is_filtered(&config->kernel, devargs))
		fprintf(out, ",xdp_prog=%s", xdp_filter_path);
	fputc('\0', out);
	for (const char *member = devargs;
	     port_is_bond(devargs) && (member = port_next_pci_member(member));)
		fprintf(out, "--allow=%.*s%c", (int)strcspn(member, ","), member, 0);
}

/*
 * Writes EAL's arguments, each ending with a NUL. DPDK 25.11 refuses an option that is given twice,
 * so we leave out any that the user has given. The exceptions are --allow and --vdev, which may be
 * repeated.
 */
static void write_args(FILE *out, const struct config *config, const struct cpu_plan *cpus,
		       size_t memory_bytes)
{
	fprintf(out, "%s%c", config->name, 0);
	if (!user_has_option(config, "--lcores") && !user_has_option(config, "-l") &&
	    !user_has_option(config, "--coremask") && !user_has_option(config, "-c"))
		write_lcores(out, cpus);
	if (!user_has_option(config, "--file-prefix"))
		fprintf(out, "--file-prefix=%s%c", config->name, 0);
	if ((!config->metrics.telemetry || !prepare_telemetry(config->name)) &&
	    !user_has_option(config, "--telemetry"))
		write_switch(out, config, "--no-telemetry");
	if (eal_wants_hugepages(config)) {
		write_switch(out, config, "--in-memory");
	} else {
		write_switch(out, config, "--no-huge");
		write_switch(out, config, "--no-shconf");
		if (!user_has_option(config, "--memory-size") && !user_has_option(config, "-m"))
			fprintf(out, "-m%zu%c", memory_bytes >> 20, 0);
	}
	if (!has_nic(config))
		write_switch(out, config, "--no-pci");
	for (unsigned int i = 0; i < config->port_count; i++)
		if (config->ports[i].device.devargs)
			write_device(out, config, config->ports[i].device.devargs);
	for (char **arg = config->eal_args; *arg; arg++)
		fprintf(out, "%s%c", *arg, 0);
}

/* DPDK does not say which device it could not probe, but it has kept those that it could. */
static const char *missing_device(const struct config *config)
{
	unsigned int i = 0;

	while (i + 1 < config->port_count && port_is_probed(config->ports[i].device.devargs))
		i++;
	return config->ports[i].device.devargs;
}

static int explain_failure(const struct config *config, int cause, struct error *error)
{
	if (config->device.devargs && (cause == ENOTSUP || cause == ENODEV))
		return error_set(error, -cause,
				 "can't open the device %s; check its name and arguments, and that "
				 "this user may use it",
				 missing_device(config));
	if (cause == EACCES || cause == ENOMEM)
		return error_set(
			error, -cause, "can't get DPDK's memory; %s",
			eal_wants_hugepages(config)
				? "to see what is wrong with the hugepages, run: gyre-ctl doctor"
				: "lower the sizes in [memory] and [tcp]");
	return error_set(error, -cause, "can't start DPDK: %s%s", rte_strerror(cause),
			 config->eal_args[0] ? "; check --eal" : "");
}

/* DPDK 25.11 calls exit() on an argument that it can't parse, while earlier versions return. */
static void explain_exit(int status, void *real_stderr)
{
	struct error error = {"can't start DPDK; check --eal"};

	if (!is_starting || status == EXIT_SUCCESS)
		return;
	eal_explain(&error);
	fprintf(real_stderr, "gyre: %s\n", error.text);
	_exit(EXIT_FAILURE);
}

bool eal_has_lcores(unsigned int count)
{
	for (unsigned int lcore = 0; lcore < count; lcore++)
		if (rte_eal_lcore_role(lcore) == ROLE_OFF)
			return false;
	return true;
}

/*
 * The user's EAL arguments may have chosen other lcores than those in our plan. Those for TLS are
 * missed only once a worker asks for it.
 */
static int check_lcores(const struct cpu_plan *cpus, struct error *error)
{
	if (rte_get_main_lcore() == 0 && eal_has_lcores(cpus->first_tls_lcore))
		return 0;
	first_dpdk_error[0] = '\0'; /* DPDK did start, so its error was about something else */
	return error_set(error, -EINVAL,
			 "--eal must give lcores 0 to %u, with 0 as the main one; "
			 "to choose CPUs, use --cpus",
			 cpus->first_tls_lcore - 1);
}

int eal_start(const struct config *config, const struct cpu_plan *cpus, size_t memory_bytes,
	      struct error *error)
{
	/* DPDK keeps pointers into the text and argv for as long as the process lives. */
	static char *text, **argv;
	size_t len;

	for (unsigned int i = 0; i < config->port_count; i++)
		for (unsigned int j = 0; j < config->port_count; j++)
			if (pcap_input_protect(config->ports[i].device.devargs,
					       config->ports[j].device.devargs, error) < 0)
				return -EINVAL;
	for (unsigned int i = 0; i < config->port_count; i++)
		if (xdp_is_filtered(&config->kernel, config->ports[i].device.devargs) &&
		    xdp_offer_filter(&xdp_filter_path, error) < 0)
			return -EINVAL;

	FILE *out = open_memstream(&text, &len);

	if (!out)
		return error_set(error, -errno, "can't start DPDK: %s", strerror(errno));
	write_args(out, config, cpus, memory_bytes);
	fclose(out);

	int argc = (int)argz_count(text, len);

	argv = calloc(argc + 1, sizeof(*argv));
	if (!argv)
		return error_set(error, -errno, "can't start DPDK: %s", strerror(errno));
	argz_extract(text, len, argv);

	for (unsigned int i = 0; i < config->port_count; i++)
		if (config->ports[i].device.devargs)
			port_prepare(config->ports[i].device.devargs);
	clock_calibrate();
	rte_openlog_stream(stderr);
	on_exit(explain_exit, stderr);
	is_starting = true;

	int result = (is_log_wanted(config) ? rte_eal_init : init_quietly)(argc, argv);

	is_starting = false;
	return result < 0 ? explain_failure(config, rte_errno, error) : check_lcores(cpus, error);
}

static size_t largest_free_bytes(void)
{
	struct rte_malloc_socket_stats stats = {0};

	rte_malloc_get_socket_stats(0, &stats);
	return stats.greatest_free_size;
}

static int map_privately(char *from, char *to)
{
	char *start = RTE_PTR_ALIGN_CEIL(from, RTE_PGSIZE_2M);
	char *end = RTE_PTR_ALIGN_FLOOR(to, RTE_PGSIZE_2M);

	if (start >= end)
		return 0;
	if (mmap(start, end - start, PROT_READ | PROT_WRITE,
		 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		return -errno;
	madvise(start, end - start, MADV_HUGEPAGE);
	return 0;
}

/*
 * DPDK allocates from the top of a free block. So if a trial allocation makes the largest free
 * block smaller, the rest of that block lies directly below it.
 */
int eal_make_heap_private(void)
{
	size_t before = largest_free_bytes();
	char *mark = rte_malloc(NULL, RTE_PGSIZE_2M, 0);
	size_t after = largest_free_bytes();
	int err = 0;

	if (mark && after < before && after >= before / 2 &&
	    rte_mem_virt2memseg_list(mark - after) == rte_mem_virt2memseg_list(mark))
		err = map_privately(mark - after + RTE_PGSIZE_4K, mark - RTE_PGSIZE_4K);
	rte_free(mark);
	return err;
}
