/* The state of VFIO: its modules, its device files and the IOMMU's groups. */
#ifndef CTL_HOST_VFIO_H
#define CTL_HOST_VFIO_H

#include "host/nic.h"

#include <sys/types.h>

#define IOMMU_GROUPS "/sys/kernel/iommu_groups"
#define VFIO_CONTAINER "/dev/vfio/vfio"
#define VFIO_NOIOMMU_SWITCH "/sys/module/vfio/parameters/enable_unsafe_noiommu_mode"
#define VFIO_PATH_SIZE 32
#define GROUP_MAX_RIVALS 32

/* A device that shares a NIC's group and whose driver does DMA, so that VFIO won't open the group.
 */
struct rival {
	char address[PCI_ADDRESS_SIZE];
	char driver[DRIVER_NAME_SIZE];
};

bool vfio_is_loaded(void);
bool vfio_allows_noiommu(void);

/* Whether vfio is known to be built without no-IOMMU mode. It can't be told until it is loaded. */
bool vfio_lacks_noiommu(void);

/* Whether an IOMMU is behind it. No-IOMMU mode makes up a group for each device that it binds. */
bool vfio_group_is_real(int group);

/* Such as /dev/vfio/7 or /dev/vfio/noiommu-0. */
void vfio_group_path(int group, char path[VFIO_PATH_SIZE]);

/* Returns how many; only the first GROUP_MAX_RIVALS are counted. */
unsigned int vfio_group_rivals(const struct nic *nic, struct rival rivals[GROUP_MAX_RIVALS]);

/* A process that has the group open, or 0. */
pid_t vfio_group_holder(int group);

#endif
