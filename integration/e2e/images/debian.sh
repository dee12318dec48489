# A Debian 13 tree with the agent and the kernel. The agent's package would pull
# in over 500 others, so it is unpacked beside just what it imports and runs.
libraries=$(printf 'python3-%s,' cryptography eventlet oslo.{concurrency,config,log,service,utils} pbr pint \
	psutil pyudev requests stevedore tenacity tooz werkzeug yaml zeroconf)
programs=busybox-static,udev,kmod,iproute2,mount,util-linux-extra,bsdextrautils,fdisk,gdisk,parted,dosfstools
programs+=,e2fsprogs,efibootmgr,qemu-utils,lshw,dmidecode,hdparm,mdadm,psmisc,file,procps
# shellcheck disable=SC2016
download='cd /tmp && apt-get download ironic-python-agent $(apt-cache depends linux-image-amd64 | grep -o "linux-image-[0-9].*")'

rm -rf --one-file-system debian kernel ./*.deb
mmdebstrap --variant=apt --architectures=amd64 --include="$libraries$programs" \
	--customize-hook="chroot \"\$1\" sh -c '$download' && mv \"\$1\"/tmp/*.deb ." trixie debian
dpkg -x ironic-python-agent_*.deb debian
dpkg -x linux-image-*.deb kernel
cp kernel/boot/vmlinuz-* vmlinuz
mv kernel/usr/lib/modules debian/usr/lib/
chroot debian depmod "$(ls debian/usr/lib/modules)"
# Emulated CPUs are slow to compile Python.
chroot debian python3 -m compileall -q /usr/lib/python3/dist-packages/ironic_python_agent
rm -rf kernel ./*.deb debian/usr/share/{doc,man,locale} debian/var/{cache,log}/*
