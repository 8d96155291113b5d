/*
 * What Gyre claims on a port that it shares with Linux. An address that only Gyre has is Gyre's
 * altogether. On an address that Linux has too, Gyre claims only the ports that it has used.
 *
 * The XDP filter reads this struct from memory that it shares with us, so the header needs no
 * library. Every thread reads it without a lock. A port stays claimed until the process exits,
 * because connections outlive their listener.
 */
#ifndef GYRE_NET_CLAIMS_H
#define GYRE_NET_CLAIMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __bpf__
#define CLAIM_GET(field) (*(const volatile __typeof__(field) *)&(field))
#define CLAIM_SET(field, value) (*(volatile __typeof__(field) *)&(field) = (value))
#else
#define CLAIM_GET(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define CLAIM_SET(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#endif

#define CLAIMS_INLINE static inline __attribute__((always_inline))

#define CLAIM_SLOT_BITS 11
#define CLAIM_SLOTS (1U << CLAIM_SLOT_BITS)
#define CLAIM_PROBES 32
#define CLAIM_FRAGMENT_BITS 10

/* The owners of a port that is claimed on all of Gyre's addresses. */
#define CLAIM_EVERYWHERE UINT64_MAX

enum claim_protocol { CLAIM_TCP, CLAIM_UDP, CLAIM_PROTOCOLS };

struct claimed_address {
	uint32_t words[4]; /* as in struct ip_addr */
	uint16_t owner;	   /* its index in net.locals plus 1, or 0 if Gyre does not have it */
	uint8_t is_linuxs;
	uint8_t is_used; /* a search goes on past this slot, even if nobody has the address now */
};

struct claims {
	uint32_t vlan;
	uint32_t raw_hooks;			       /* how many workers have one on the port */
	struct claimed_address addresses[CLAIM_SLOTS]; /* a hash table with linear probing */
	uint32_t
		fragments[1U << CLAIM_FRAGMENT_BITS]; /* tags of Gyre's recent fragmented packets */
	uint64_t ports[CLAIM_PROTOCOLS][UINT16_MAX + 1]; /* sets of owners */
};

/*
 * An owner's bits in a set: one for its column and one for its row, in a table 32 wide. A set is
 * exact if it has one owner, or if the NIC has up to 32 addresses. Otherwise it may take in more.
 */
CLAIMS_INLINE uint64_t claims_owner_bits(uint32_t owner)
{
	return (uint64_t)1 << owner % 32 | (uint64_t)1 << (32 + owner / 32 % 32);
}

/*
 * Returns index modulo a power of two. The barrier keeps the compiler from leaving that out, since
 * the kernel's verifier may not know what the compiler knows about the index.
 */
CLAIMS_INLINE uintptr_t claims_index(uintptr_t index, uintptr_t count)
{
	__asm__ volatile("" : "+r"(index));
	return index & (count - 1);
}

/* Multiplicative hashing, so the high bits of the result are the good ones. */
CLAIMS_INLINE uint32_t claims_hash(const uint32_t words[4], uint32_t seed)
{
	for (int i = 0; i < 4; i++)
		seed = (seed ^ seed >> 15 ^ __builtin_bswap32(words[i])) * 0x9e3779b1U;
	return seed;
}

CLAIMS_INLINE struct claimed_address *claims_slot(struct claims *claims, uint32_t hash,
						  uint32_t probe)
{
	return &claims->addresses[claims_index((hash >> (32 - CLAIM_SLOT_BITS)) + probe,
					       CLAIM_SLOTS)];
}

CLAIMS_INLINE struct claimed_address *claims_find(struct claims *claims, const uint32_t words[4])
{
	uint32_t hash = claims_hash(words, 0);

	for (uint32_t probe = 0; probe < CLAIM_PROBES; probe++) {
		struct claimed_address *slot = claims_slot(claims, hash, probe);
		uint32_t difference = 0;

		if (!CLAIM_GET(slot->is_used))
			break;
		for (int i = 0; i < 4; i++)
			difference |= CLAIM_GET(slot->words[i]) ^ words[i];
		if (difference == 0)
			return slot;
	}
	return NULL;
}

/* Finds the address or adds it. Returns NULL if it has no room. Only one thread may add. */
struct claimed_address *claims_add_address(struct claims *claims, const uint32_t words[4]);

/* Any worker may call this. owners is from claims_owner_bits(), or is CLAIM_EVERYWHERE. */
void claims_add_port(struct claims *claims, enum claim_protocol protocol, uint16_t port,
		     uint64_t owners);

#endif
