/* Choosing an Intel driver's code by the model. */
#include "nic/intel/intel.h"

#include <rte_malloc.h>

const struct tx_path *tx_path_of(const struct model *model)
{
	static const struct tx_path *const paths[DRIVERS] = {
		[IXGBE] = &ixgbe_path, [I40E] = &i40e_path, [ICE] = &ice_path, [IAVF] = &iavf_path};

	RTE_VERIFY(paths[model->driver]);
	return paths[model->driver];
}

void *intel_adapter(const struct tx_queue *queue, size_t bytes)
{
	struct rte_eth_dev_data *data = queue->nic->dev->data;

	if (!data->dev_private)
		data->dev_private = rte_zmalloc(NULL, bytes, 0);
	RTE_VERIFY(data->dev_private);
	return data->dev_private;
}
