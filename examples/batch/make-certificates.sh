#!/bin/sh
# Makes a farm's own authority, the first time, and a folder of certificates for each machine named.
#
#     make-certificates.sh DIR MACHINE...
#
# Copy DIR/MACHINE to that machine. Keep DIR/ca.key off the farm: whoever has it can join.
set -eu
[ $# -ge 2 ] || { echo "Usage: $0 DIR MACHINE..." >&2; exit 2; }
umask 077
mkdir -p "$1" && cd "$1" && shift

certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "$@"
}

[ -f ca.key ] || certificate -days 3650 -subj "/CN=Gazesmith farm" -keyout ca.key -out ca.pem
for machine in "$@"; do
    mkdir -p "$machine"
    cp ca.pem "$machine/"
    certificate -days 365 -subj "/CN=$machine" -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=critical,CA:FALSE \
        -keyout "$machine/key.pem" -out "$machine/cert.pem"
done
