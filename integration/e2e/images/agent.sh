rm -rf root
cp -al debian root
rm -rf root/usr/lib/modules
copy_modules root virtio_{pci,blk,net,scsi} ahci sd_mod sr_mod isofs vfat nls_{cp437,ascii,utf8} ext4 \
	crc32c_generic efivarfs
chroot root depmod "$(ls root/usr/lib/modules)"
install "$recipes/agent/init" root/init
install "$recipes/agent/lease" root/etc/lease
for command in poweroff reboot; do
	printf '#!/bin/sh\nexec busybox %s -f\n' $command >root/usr/sbin/$command
	chmod +x root/usr/sbin/$command
done
mkdir -p root/etc/ironic-python-agent.d
pack root >agent.initrd
rm -rf root
