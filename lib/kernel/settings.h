/* The settings of the configuration's [kernel] section. Each port's TAP is in its port_config. */
#ifndef GYRE_KERNEL_SETTINGS_H
#define GYRE_KERNEL_SETTINGS_H

#include "net/settings.h"

struct kernel_settings {
	bool filter;
	struct port_range ports; /* the local ports that Gyre may choose on a shared address */
	uint64_t rate;		 /* frames a second, from each worker to each TAP interface */
};

#endif
