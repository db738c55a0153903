name: napari-transgunet
display_name: TransGUNet
