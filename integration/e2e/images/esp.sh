rm -f esp.img
mkfs.vfat -C -F 12 esp.img 6400 >/dev/null
mmd -i esp.img EFI EFI/BOOT
mcopy -i esp.img /usr/lib/grub/x86_64-efi/monolithic/gcdx64.efi ::EFI/BOOT/BOOTX64.EFI
