# A GPT disk whose one partition is an ESP that holds the whole system.
tiny_root root "$recipes/disk/init"
copy_modules root virtio_pci virtio_blk isofs
pack root >disk.initrd
cat >grub.cfg <<'CONFIG'
linux /vmlinuz console=ttyS0 quiet
initrd /initrd
boot
CONFIG

rm -f disk.raw
truncate -s 40M disk.raw
echo 'start=2048, size=36MiB, type=uefi' | sfdisk --quiet --label gpt disk.raw
mkfs.vfat -F 16 --offset 2048 disk.raw $((36 * 1024)) >/dev/null 2>&1
partition=disk.raw@@1M
mmd -i $partition EFI EFI/BOOT EFI/debian
mcopy -i $partition /usr/lib/shim/shimx64.efi.signed ::EFI/BOOT/BOOTX64.EFI
mcopy -i $partition /usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed ::EFI/BOOT/grubx64.efi
mcopy -i $partition grub.cfg ::EFI/debian/
mcopy -i $partition vmlinuz ::
mcopy -i $partition disk.initrd ::initrd
qemu-img convert -f raw -O qcow2 disk.raw disk.qcow2
rm -rf root disk.raw disk.initrd grub.cfg
