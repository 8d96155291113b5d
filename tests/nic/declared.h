/* What each profile's driver declares. */
#ifndef GYRE_TESTS_NIC_DECLARED_H
#define GYRE_TESTS_NIC_DECLARED_H

#include <rte_ethdev.h>

enum driver {
	IXGBE,
	IXGBE_VF,
	I40E,
	ICE,
	ICE_SAFE_MODE,
	IAVF,
	MLX5,
	ENA,
	GVE,
	VMXNET3,
	VIRTIO,	     /* the host offers everything */
	VIRTIO_BARE, /* it offers nothing */
	EM,
	IGB,
	NICS,
	XDP = NICS,
	TAP,
	PCAP,
	MEMIF,
	DRIVERS
};

extern const struct rte_eth_dev_info declared[DRIVERS];

#endif
