/* Reading PEM files, and checking that what they hold is fit for use. */
#include "tls/pem.h"

#include "tls/library.h"
#include "tls/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_MAX_BYTES (4 << 20)
#define CHAIN_MAX_BYTES 16384
#define RSA_MIN_BITS 2048
#define RSA_MAX_BITS 8192
#define BLOCK_START "-----BEGIN "

/* What a file is read for. Blocks of other kinds are passed over. */
struct pem_file {
	const char *path;
	STACK_OF(X509) * certs; /* NULL unless certificates are wanted */
	EVP_PKEY **key;		/* NULL unless a key is wanted */
	struct error *error;
};

#define refuse(file, format, ...) \
	error_set((file)->error, -EINVAL, "%.300s: " format, (file)->path, ##__VA_ARGS__)

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static int take_certificate(const struct pem_file *file, const uint8_t *der, long len)
{
	X509 *cert = X509_new_ex(tls_library(), NULL);

	if (cert && d2i_X509_AUX(&cert, &der, len) && sk_X509_push(file->certs, cert))
		return 0;
	X509_free(cert);
	return refuse(file, "certificate %d is damaged", sk_X509_num(file->certs) + 1);
}

static int take_key(const struct pem_file *file, const char *kind, const char *headers,
		    const uint8_t *der, long len)
{
	if (strstr(kind, "ENCRYPTED") || strstr(headers, "ENCRYPTED"))
		return refuse(file, "the key is encrypted; decrypt it with \"openssl pkey\"");
	if (*file->key)
		return refuse(file, "there is more than one key; give each a file of its own");
	*file->key = d2i_AutoPrivateKey_ex(NULL, &der, len, tls_library(), NULL);
	return *file->key ? 0 : refuse(file, "the key is damaged, or of an unknown kind");
}

static unsigned int line_of(const char *text, const char *place)
{
	unsigned int line = 1;

	while (text < place)
		line += *text++ == '\n';
	return line;
}

/* Reads the block at *next, and moves past it. */
static int read_block(const struct pem_file *file, const char *text, const char **next,
		      const char *end)
{
	BIO *bio = BIO_new_mem_buf(*next, (int)(end - *next));
	char *kind = NULL, *headers = NULL;
	uint8_t *der = NULL;
	long len = 0;
	int err = 0;

	if (!bio || !PEM_read_bio_ex(bio, &kind, &headers, &der, &len,
				     PEM_FLAG_SECURE | PEM_FLAG_EAY_COMPATIBLE))
		err = refuse(file, "the PEM block at line %u is damaged: %s", line_of(text, *next),
			     tls_library_reason());
	else if (file->certs && ends_with(kind, "CERTIFICATE"))
		err = take_certificate(file, der, len);
	else if (file->certs && strcmp(kind, PEM_STRING_X509_CRL) == 0)
		err = refuse(file, "it has a revocation list, which Gyre would not check");
	else if (file->key && ends_with(kind, "PRIVATE KEY"))
		err = take_key(file, kind, headers, der, len);
	if (err == 0)
		*next = end - BIO_pending(bio);
	OPENSSL_secure_free(kind);
	OPENSSL_secure_free(headers);
	OPENSSL_secure_clear_free(der, len);
	BIO_free(bio);
	return err;
}

/* OpenSSL would pass over a block that does not start its line, and a chain would be cut short. */
static int read_blocks(const struct pem_file *file, const char *text, size_t len)
{
	const char *next = text, *end = text + len;
	int err = 0;

	while (err == 0 && (next = memmem(next, end - next, BLOCK_START, strlen(BLOCK_START))))
		err = read_block(file, text, &next, end);
	if (err < 0 || (file->key ? *file->key != NULL : sk_X509_num(file->certs) > 0))
		return err;
	return refuse(file, "there is no %s in PEM form%s",
		      file->key ? "private key" : "certificate",
		      memchr(text, 0, len) ? "; the file is binary or UTF-16, so convert it" : "");
}

/* OpenSSL knows LF and CRLF, but not CR alone. Returns text. */
static char *mend_line_ends(char *text, size_t len)
{
	for (size_t i = 0; i + 1 < len; i++)
		if (text[i] == '\r' && text[i + 1] != '\n' && text[i + 1] != '\r')
			text[i] = '\n';
	return text;
}

static int read_open_file(const struct pem_file *file, int fd)
{
	struct stat status;

	/* A pipe could not be read again, and might block a reload for ever. */
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return refuse(file, "it is not a regular file");
	if (status.st_size > FILE_MAX_BYTES)
		return refuse(file, "the file is larger than %d MiB", FILE_MAX_BYTES >> 20);

	char *text = OPENSSL_malloc(status.st_size + 1);
	ssize_t len = text ? read(fd, text, status.st_size) : -1;
	int err = len < 0 ? refuse(file, "can't read the file: %s", strerror(errno))
			  : read_blocks(file, mend_line_ends(text, len), len);

	OPENSSL_clear_free(text, status.st_size);
	return err;
}

static int read_file(const struct pem_file *file)
{
	if (tls_check_path(file->path))
		return error_set(file->error, -EINVAL,
				 "PEM text was given in place of a file's path");

	int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return refuse(file, "can't open the file: %s", strerror(errno));
	ERR_clear_error();

	int err = read_open_file(file, fd);

	close(fd);
	return err;
}

static int64_t unix_seconds(const ASN1_TIME *time)
{
	struct tm parts;

	return ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) : 0;
}

int64_t tls_chain_expiry(const STACK_OF(X509) * chain)
{
	int64_t first = INT64_MAX;

	for (int i = 0; i < sk_X509_num(chain); i++) {
		int64_t expiry = unix_seconds(X509_get0_notAfter(sk_X509_value(chain, i)));

		first = expiry < first ? expiry : first;
	}
	return first;
}

static int check_dates(const struct pem_file *file, int index)
{
	const X509 *cert = sk_X509_value(file->certs, index);
	time_t now = time(NULL), start = unix_seconds(X509_get0_notBefore(cert));
	time_t end = unix_seconds(X509_get0_notAfter(cert));
	char which[32] = "the certificate", date[32];
	struct tm parts;

	if (start <= now && now <= end)
		return 0;
	if (sk_X509_num(file->certs) > 1)
		snprintf(which, sizeof(which), "certificate %d", index + 1);
	strftime(date, sizeof(date), "%F %T UTC", gmtime_r(now > end ? &end : &start, &parts));
	return refuse(file, "%s %s %s", which, now > end ? "expired on" : "is not valid until",
		      date);
}

static int check_chain(const struct pem_file *file)
{
	int bytes = 0;

	for (int i = 0; i < sk_X509_num(file->certs); i++) {
		if (check_dates(file, i) < 0)
			return -EINVAL;
		/* TLS 1.3 adds a length and an empty list of extensions to each. */
		bytes += i2d_X509(sk_X509_value(file->certs, i), NULL) + 5;
	}
	if (bytes > CHAIN_MAX_BYTES)
		return refuse(file, "the chain has %d bytes; allowed: up to %d", bytes,
			      CHAIN_MAX_BYTES);
	return 0;
}

static bool is_usable_key(const EVP_PKEY *key)
{
	char curve[32];

	if (EVP_PKEY_is_a(key, "RSA") || EVP_PKEY_is_a(key, "RSA-PSS"))
		return EVP_PKEY_get_bits(key) >= RSA_MIN_BITS &&
		       EVP_PKEY_get_bits(key) <= RSA_MAX_BITS;
	if (EVP_PKEY_is_a(key, "EC") && EVP_PKEY_get_group_name(key, curve, sizeof(curve), NULL))
		return strcmp(curve, SN_X9_62_prime256v1) == 0 || strcmp(curve, SN_secp384r1) == 0;
	return EVP_PKEY_is_a(key, "ED25519");
}

static int check_key(const struct pem_file *file, const struct pem_file *certs)
{
	if (!is_usable_key(*file->key))
		return refuse(
			file,
			"the key is %s of %d bits; allowed: ECDSA on P-256 or P-384, Ed25519, "
			"or RSA of %d to %d bits",
			EVP_PKEY_get0_type_name(*file->key), EVP_PKEY_get_bits(*file->key),
			RSA_MIN_BITS, RSA_MAX_BITS);
	if (X509_check_private_key(sk_X509_value(certs->certs, 0), *file->key))
		return 0;
	for (int i = 1; i < sk_X509_num(certs->certs); i++)
		if (X509_check_private_key(sk_X509_value(certs->certs, i), *file->key))
			return refuse(certs,
				      "the key belongs to certificate %d; put that one first",
				      i + 1);
	return refuse(file, "the key does not match the certificate in %.150s", certs->path);
}

int tls_certificate_read(struct tls_certificate *certificate, const struct gyre_tls_cert *files,
			 struct error *error)
{
	certificate->chain = sk_X509_new_null();
	if (!certificate->chain)
		return error_set(error, -ENOMEM, "out of memory");

	struct pem_file certs = {files->cert_file, .certs = certificate->chain, .error = error};
	struct pem_file key = {files->key_file, .key = &certificate->key, .error = error};

	if (read_file(&certs) < 0 || read_file(&key) < 0 || check_key(&key, &certs) < 0 ||
	    check_chain(&certs) < 0)
		return -EINVAL;
	certificate->expires_s = tls_chain_expiry(certificate->chain);
	certificate->leaf = sk_X509_shift(certificate->chain);
	return 0;
}

void tls_certificate_free(struct tls_certificate *certificate)
{
	X509_free(certificate->leaf);
	sk_X509_pop_free(certificate->chain, X509_free);
	EVP_PKEY_free(certificate->key); /* this wipes it */
}

int tls_authorities_read(STACK_OF(X509) * authorities, const char *path, struct error *error)
{
	struct pem_file file = {path, .certs = authorities, .error = error};

	if (read_file(&file) < 0)
		return -EINVAL;
	/* A bundle often keeps some authorities that have expired. */
	for (int i = 0; i < sk_X509_num(authorities); i++)
		if (check_dates(&file, i) == 0)
			return 0;
	return -EINVAL;
}
