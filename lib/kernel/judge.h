/*
 * Deciding whether a received frame is for Gyre, for Linux or for both. docs/kernel.md states the
 * rules. The XDP filter and the workers compile this same code, so it is written for the kernel's
 * verifier: its loops are bounded, and it reads the frame only through view_at().
 */
#ifndef GYRE_KERNEL_JUDGE_H
#define GYRE_KERNEL_JUDGE_H

#include "net/claims.h"

enum verdict { FOR_LINUX, FOR_GYRE, FOR_BOTH };

/* The system's headers can't be compiled for BPF. */
enum {
	TYPE_IPV4 = 0x0800,
	TYPE_ARP = 0x0806,
	TYPE_VLAN = 0x8100,
	TYPE_IPV6 = 0x86dd,
	NEXT_HOP_BY_HOP = 0,
	NEXT_ICMPV4 = 1,
	NEXT_TCP = 6,
	NEXT_UDP = 17,
	NEXT_ROUTING = 43,
	NEXT_FRAGMENT = 44,
	NEXT_ICMPV6 = 58,
	NEXT_DESTINATION = 60,
	ICMPV4_UNREACHABLE = 3,
	ICMPV4_TIME_EXCEEDED = 11,
	ICMPV4_PARAMETER_PROBLEM = 12,
	ICMPV6_FIRST_INFORMATIONAL = 128,
	ICMPV6_SOLICITATION = 135,
	ICMPV6_ADVERTISEMENT = 136,
	DHCP_CLIENT_PORT = 68,
	JUDGED_EXTENSIONS = 4, /* as many as the stack accepts */
	JUDGED_BYTES = 4096,   /* no header is looked for beyond this offset */
};

struct view {
	const uint8_t *start, *end;
};

/* What a frame is about. */
struct subject {
	enum {
		ABOUT_ADDRESS,	    /* it has no port, as with a ping */
		ABOUT_PORT,	    /* TCP, UDP, or an ICMP error that quotes them */
		ABOUT_NEIGHBOUR,    /* an ARP or NDP question or answer */
		ABOUT_ANNOUNCEMENT, /* a neighbour tells everybody its Ethernet address */
		ABOUT_ROUTERS, /* other multicast ICMPv6, which Linux needs to keep its routes */
	} kind;
	uint32_t address[4]; /* the local address; zero if the frame has none */
	uint32_t protocol;   /* enum claim_protocol */
	uint32_t port;
	uint32_t fragment_tag; /* the same in all fragments of a packet; 0 if it is whole */
	bool is_later_fragment;
};

/* The place after an IP header and its extensions. */
struct transport_place {
	uint32_t offset, protocol;
	uint32_t fragment_id;
	bool is_fragment, is_later_fragment;
};

/* The barriers stop the compiler from checking one copy of a value and then using another. */
CLAIMS_INLINE const uint8_t *view_at(struct view view, uintptr_t offset, uintptr_t len)
{
	__asm__ volatile("" : "+r"(offset));
	if (offset > JUDGED_BYTES)
		return NULL;

	const uint8_t *bytes = view.start + offset;

	__asm__ volatile("" : "+r"(bytes));
	return bytes + len <= view.end ? bytes : NULL;
}

CLAIMS_INLINE uint32_t judge_u16(const uint8_t *bytes)
{
	return (uint32_t)bytes[0] << 8 | bytes[1];
}

CLAIMS_INLINE void judge_v4_address(uint32_t words[4], const uint8_t *bytes)
{
	words[0] = words[1] = 0;
	__builtin_memcpy(&words[2], "\0\0\xff\xff", 4);
	__builtin_memcpy(&words[3], bytes, 4);
}

/* Returns the EtherType, or 0. It reads a tag into *vlan, unless that has one already. */
CLAIMS_INLINE uint32_t skip_ether(struct view view, uint32_t *vlan, uint32_t *offset)
{
	const uint8_t *ether = view_at(view, 0, 18);

	*offset = 14;
	if (!ether)
		return 0;
	if (judge_u16(ether + 12) != TYPE_VLAN || *vlan != 0)
		return judge_u16(ether + 12);
	*vlan = judge_u16(ether + 14) & 0x0fff;
	*offset = 18;
	return judge_u16(ether + 16);
}

CLAIMS_INLINE struct transport_place skip_ipv4(const uint8_t *header, uint32_t offset)
{
	uint32_t fragment = judge_u16(header + 6);

	return (struct transport_place){.offset = offset + (header[0] & 0x0f) * 4,
					.protocol = header[9],
					.fragment_id =
						(uint32_t)header[9] << 16 | judge_u16(header + 4),
					.is_fragment = fragment & 0x3fff,
					.is_later_fragment = fragment & 0x1fff};
}

CLAIMS_INLINE struct transport_place skip_ipv6(struct view view, const uint8_t *header,
					       uint32_t offset)
{
	struct transport_place place = {.offset = offset + 40, .protocol = header[6]};

	for (int i = 0; i < JUDGED_EXTENSIONS && !place.is_later_fragment; i++) {
		uint32_t kind = place.protocol;

		if (kind != NEXT_HOP_BY_HOP && kind != NEXT_DESTINATION && kind != NEXT_ROUTING &&
		    kind != NEXT_FRAGMENT)
			break;

		const uint8_t *extension = view_at(view, place.offset, 8);

		if (!extension)
			break;
		place.protocol = extension[0];
		place.offset += kind == NEXT_FRAGMENT ? 8 : (extension[1] + 1) * 8;
		if (kind == NEXT_FRAGMENT) {
			place.is_fragment = true;
			place.is_later_fragment = judge_u16(extension + 2) & 0xfff8;
			place.fragment_id =
				judge_u16(extension + 4) << 16 | judge_u16(extension + 6);
		}
	}
	return place;
}

/* Ours is the destination port, at offset 2, or in a quoted packet the source port, at 0. */
CLAIMS_INLINE void read_local_port(struct subject *subject, struct view view,
				   struct transport_place place, uint32_t port_offset)
{
	if (place.is_later_fragment || (place.protocol != NEXT_TCP && place.protocol != NEXT_UDP))
		return;

	const uint8_t *port = view_at(view, place.offset + port_offset, 2);

	if (!port)
		return;
	subject->kind = ABOUT_PORT;
	subject->protocol = place.protocol == NEXT_UDP ? CLAIM_UDP : CLAIM_TCP;
	subject->port = judge_u16(port);
}

CLAIMS_INLINE void note_fragment(struct subject *subject, struct transport_place place,
				 const uint32_t source[4])
{
	subject->is_later_fragment = place.is_later_fragment;
	if (place.is_fragment)
		subject->fragment_tag = claims_hash(source, place.fragment_id) | 1;
}

CLAIMS_INLINE void read_arp(struct subject *subject, struct view view, uint32_t offset)
{
	const uint8_t *arp = view_at(view, offset, 28);
	uint32_t sender;

	if (!arp)
		return;
	__builtin_memcpy(&sender, arp + 14, 4);
	judge_v4_address(subject->address, arp + 24);
	subject->kind = sender == subject->address[3] ? ABOUT_ANNOUNCEMENT : ABOUT_NEIGHBOUR;
}

CLAIMS_INLINE void read_ipv4(struct subject *subject, struct view view, uint32_t offset)
{
	const uint8_t *header = view_at(view, offset, 20);
	uint32_t source[4];

	if (!header)
		return;

	struct transport_place place = skip_ipv4(header, offset);

	judge_v4_address(source, header + 12);
	judge_v4_address(subject->address, header + 16);
	note_fragment(subject, place, source);
	if (place.protocol != NEXT_ICMPV4 || place.is_later_fragment) {
		read_local_port(subject, view, place, 2);
		return;
	}

	const uint8_t *icmp = view_at(view, place.offset, 8 + 20);

	if (icmp && (icmp[0] == ICMPV4_UNREACHABLE || icmp[0] == ICMPV4_TIME_EXCEEDED ||
		     icmp[0] == ICMPV4_PARAMETER_PROBLEM))
		read_local_port(subject, view, skip_ipv4(icmp + 8, place.offset + 8), 0);
}

CLAIMS_INLINE void read_icmpv6(struct subject *subject, struct view view, uint32_t offset,
			       bool is_multicast)
{
	const uint8_t *icmp = view_at(view, offset, 8 + 16);

	if (is_multicast)
		subject->kind = ABOUT_ROUTERS;
	if (!icmp)
		return;
	if (icmp[0] == ICMPV6_SOLICITATION) {
		subject->kind = ABOUT_NEIGHBOUR;
		__builtin_memcpy(subject->address, icmp + 8, 16);
	} else if (icmp[0] == ICMPV6_ADVERTISEMENT) {
		subject->kind = is_multicast ? ABOUT_ANNOUNCEMENT : ABOUT_NEIGHBOUR;
	} else if (icmp[0] < ICMPV6_FIRST_INFORMATIONAL) {
		const uint8_t *quoted = view_at(view, offset + 8, 40);

		if (quoted)
			read_local_port(subject, view, skip_ipv6(view, quoted, offset + 8), 0);
	}
}

CLAIMS_INLINE void read_ipv6(struct subject *subject, struct view view, uint32_t offset)
{
	const uint8_t *header = view_at(view, offset, 40);
	uint32_t source[4];

	if (!header)
		return;

	struct transport_place place = skip_ipv6(view, header, offset);

	__builtin_memcpy(source, header + 8, 16);
	__builtin_memcpy(subject->address, header + 24, 16);
	note_fragment(subject, place, source);
	if (place.protocol == NEXT_ICMPV6 && !place.is_later_fragment)
		read_icmpv6(subject, view, place.offset, header[24] == 0xff);
	else
		read_local_port(subject, view, place, 2);
}

/* Only a packet's first fragment has its ports, so the later ones follow that. */
CLAIMS_INLINE bool claims_on_shared_address(struct claims *claims, const struct subject *subject,
					    uint64_t port_owners, uint32_t address_owner)
{
	uint32_t tag = subject->fragment_tag;
	uint32_t *recent = &claims->fragments[claims_index(tag >> (32 - CLAIM_FRAGMENT_BITS),
							   1U << CLAIM_FRAGMENT_BITS)];
	bool is_claimed = (claims_owner_bits(address_owner) & ~port_owners) == 0;

	if (subject->is_later_fragment)
		return CLAIM_GET(*recent) == tag;
	if (tag && (is_claimed || CLAIM_GET(*recent) == tag))
		CLAIM_SET(*recent, is_claimed ? tag : 0);
	return is_claimed;
}

CLAIMS_INLINE enum verdict judge_subject(struct claims *claims, const struct subject *subject,
					 bool is_on_our_vlan)
{
	const struct claimed_address *address = claims_find(claims, subject->address);
	uint32_t owner = address && is_on_our_vlan ? CLAIM_GET(address->owner) : 0;
	bool is_linuxs = address && CLAIM_GET(address->is_linuxs);
	uint64_t port_owners = 0;

	if (subject->kind == ABOUT_ANNOUNCEMENT)
		return is_on_our_vlan ? FOR_BOTH : FOR_LINUX;
	if (subject->kind == ABOUT_ROUTERS)
		return FOR_LINUX;
	if (!is_linuxs && CLAIM_GET(claims->raw_hooks))
		return FOR_GYRE;
	if (!owner)
		return FOR_LINUX;
	if (subject->kind == ABOUT_PORT)
		port_owners =
			CLAIM_GET(claims->ports[claims_index(subject->protocol, CLAIM_PROTOCOLS)]
					       [claims_index(subject->port, UINT16_MAX + 1)]);

	/* A DHCP server sends its offer to the address that Linux is about to get. */
	if (subject->kind == ABOUT_PORT && subject->protocol == CLAIM_UDP &&
	    subject->port == DHCP_CLIENT_PORT && !port_owners)
		return FOR_LINUX;
	if (!is_linuxs)
		return FOR_GYRE;
	if (subject->kind == ABOUT_NEIGHBOUR)
		return FOR_BOTH;
	return claims_on_shared_address(claims, subject, port_owners, owner) ? FOR_GYRE : FOR_LINUX;
}

/* vlan is that of a tag which has already been taken off the frame, or 0. */
CLAIMS_INLINE enum verdict judge_frame(struct claims *claims, struct view view, uint32_t vlan)
{
	struct subject subject = {.kind = ABOUT_ADDRESS};
	uint32_t offset, type = skip_ether(view, &vlan, &offset);

	if (type == TYPE_IPV4)
		read_ipv4(&subject, view, offset);
	else if (type == TYPE_IPV6)
		read_ipv6(&subject, view, offset);
	else if (type == TYPE_ARP)
		read_arp(&subject, view, offset);
	return judge_subject(claims, &subject, vlan == claims->vlan);
}

#endif
