rm -rf root live.iso
mkdir -p root/boot/grub root/.disk
touch root/.disk/info # by which Debian's GRUB finds its CD
cp vmlinuz probe.initrd esp.img root/
cat >root/boot/grub/grub.cfg <<'CONFIG'
linux /vmlinuz console=ttyS0 quiet e2e.from=live.iso
initrd /probe.initrd
boot
CONFIG
xorriso -as mkisofs -quiet -R -V LIVE -e esp.img -no-emul-boot -o live.iso root
rm -rf root
