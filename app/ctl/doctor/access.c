/* Checking the way from this process to the NIC: modules, the binding and device files. */
#include "doctor/doctor.h"

#include "host/binding.h"
#include "host/reliance.h"
#include "host/vfio.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ALL_USER_IDS 4294967295UL

bool has_capability(int capability)
{
	unsigned long long effective = 0;
	unsigned long mapped = ALL_USER_IDS;
	char line[256];
	FILE *status = fopen("/proc/self/status", "re");

	if (!status)
		return false;
	while (fgets(line, sizeof(line), status))
		sscanf(line, "CapEff: %llx", &effective);
	fclose(status);
	sysfs_text(line, sizeof(line), "/proc/self/uid_map");
	sscanf(line, "%*u %*u %lu", &mapped);
	return mapped == ALL_USER_IDS && (effective >> capability & 1);
}

static bool can_open(const char *path)
{
	return faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) == 0;
}

static const char *user_name(void)
{
	const struct passwd *user = getpwuid(geteuid());

	return user ? user->pw_name : "USER";
}

static void prescribe_bind(struct finding *finding, const struct nic *nic, bool names_user)
{
	prescribe(finding, "%sgyre-ctl bind %s%s%s%s", sudo(), names_user ? "--user " : "",
		  names_user ? user_name() : "", names_user ? " " : "", nic->address);
}

void check_vfio_module(const struct plan *plan, struct finding *finding)
{
	const char *missing = vfio_is_loaded() ? NULL : VFIO_DRIVER;

	/* modprobe brings this one along, but insmod does not. */
	if (!missing && plan->nic && vfio_group_is_real(plan->nic->group) &&
	    !sysfs_exists("/sys/module/vfio_iommu_type1"))
		missing = "vfio_iommu_type1";
	if (!missing) {
		conclude(finding, VERDICT_OK, VFIO_DRIVER " is loaded");
		return;
	}
	conclude(finding, VERDICT_FAIL, "%s is not loaded", missing);
	prescribe(finding, "%smodprobe %s", sudo(), missing);
}

static void check_kernel_driver(const struct nic *nic, struct finding *finding)
{
	if (nic->driver[0] && !nic_is_on_vfio(nic)) {
		conclude(finding, VERDICT_OK, "%s is on %s, and needs no binding", nic->address,
			 nic->driver);
		return;
	}
	conclude(finding, VERDICT_FAIL, "%s is on %s, and DPDK needs it on its kernel driver",
		 nic->address, driver_in_words(nic->driver));
	prescribe(finding, "%sgyre-ctl unbind %s", sudo(), nic->address);
}

void check_binding(const struct plan *plan, struct finding *finding)
{
	const struct nic *nic = plan->nic;
	char why[RELIANCE_TEXT_SIZE];

	if (nic_is_bifurcated(nic)) {
		check_kernel_driver(nic, finding);
	} else if (nic_is_on_vfio(nic)) {
		conclude(finding, VERDICT_OK, "%s is on " VFIO_DRIVER, nic->address);
	} else {
		bool is_used = host_relies_on(nic, why);

		conclude(finding, VERDICT_FAIL, "%s is on %s%s%s", nic->address,
			 driver_in_words(nic->driver), is_used ? ", and bind refuses while " : "",
			 why);
		prescribe_bind(finding, nic, geteuid() != 0);
	}
}

static void check_group_file(const struct nic *nic, struct finding *finding)
{
	char path[VFIO_PATH_SIZE];

	vfio_group_path(nic->group, path);
	if (!can_open(path)) {
		int cause = errno;

		conclude(finding, VERDICT_FAIL, "%s can't open %s: %s", user_name(), path,
			 strerror(cause));
		if (cause == ENOENT)
			prescribe(finding, "# start the container with --device %s", path);
		else
			prescribe_bind(finding, nic, true);
	} else if (!vfio_group_is_real(nic->group) &&
		   !(has_capability(CAP_SYS_RAWIO) && has_capability(CAP_SYS_ADMIN))) {
		/* One opens the group, and the other reads physical addresses. */
		conclude(finding, VERDICT_FAIL,
			 "no-IOMMU mode needs CAP_SYS_RAWIO and CAP_SYS_ADMIN; give them to the "
			 "server, or run that as root");
		prescribe(finding, "sudo --shell  # for the unit, see the head of gyre@.service");
	} else if (vfio_allows_noiommu() && !has_capability(CAP_SYS_ADMIN)) {
		/* While the mode is on, DPDK wants physical addresses for every NIC. */
		conclude(finding, VERDICT_FAIL,
			 "no-IOMMU mode is on, which takes CAP_SYS_ADMIN, and %s does not need it",
			 nic->address);
		prescribe_write(finding, "0", VFIO_NOIOMMU_SWITCH);
	} else {
		conclude(finding, VERDICT_OK, "%s can open " VFIO_CONTAINER " and %s", user_name(),
			 path);
	}
}

void check_vfio_access(const struct plan *plan, struct finding *finding)
{
	if (!can_open(VFIO_CONTAINER)) {
		int cause = errno;

		conclude(finding, VERDICT_FAIL, "%s can't open " VFIO_CONTAINER ": %s", user_name(),
			 strerror(cause));
		if (cause != ENOENT)
			prescribe(finding, "%schmod 0666 " VFIO_CONTAINER, sudo());
		else if (vfio_is_loaded())
			prescribe(finding, "# start the container with --device " VFIO_CONTAINER);
		else
			prescribe(finding, "%smodprobe " VFIO_DRIVER, sudo());
	} else if (plan->nic && nic_is_on_vfio(plan->nic)) {
		check_group_file(plan->nic, finding);
	} else {
		conclude(finding, VERDICT_OK, "%s can open " VFIO_CONTAINER, user_name());
	}
}

void check_verbs(const struct plan *plan, struct finding *finding)
{
	const struct nic *nic = plan->nic;
	glob_t found = sysfs_glob(PCI_DEVICES "/%s/infiniband_verbs/uverbs*", nic->address);
	char path[PATH_MAX] = "";

	if (found.gl_pathc > 0)
		snprintf(path, sizeof(path), "/dev/infiniband/%s", basename(found.gl_pathv[0]));
	globfree(&found);
	if (!path[0]) {
		conclude(finding, VERDICT_FAIL, "%s has no verbs device", nic->address);
		prescribe(finding, "%smodprobe -a ib_uverbs %s", sudo(),
			  strstr(nic->driver, "mlx4") ? "mlx4_ib" : "mlx5_ib");
	} else if (!can_open(path)) {
		const char *cause = strerror(errno);

		conclude(finding, VERDICT_FAIL, "%s can't open %s: %s", user_name(), path, cause);
		prescribe(finding, "%schmod 0666 %s", sudo(), path);
	} else if (!has_capability(CAP_NET_RAW)) {
		conclude(finding, VERDICT_FAIL,
			 "raw queues need CAP_NET_RAW; give it to the server, or run that as root");
		prescribe(finding,
			  "sudo --shell  # in a systemd unit: AmbientCapabilities=CAP_NET_RAW");
	} else {
		conclude(finding, VERDICT_OK, "%s can open %s", user_name(), path);
	}
}
