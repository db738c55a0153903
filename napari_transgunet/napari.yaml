name: napari-transgunet
display_name: TransGUNet
categories: [Segmentation, Annotation, IO]
contributions:
  commands:
    - id: napari-transgunet.dock
      title: Segment with TransGUNet
      python_name: napari_transgunet.gui.dock:Dock
    - id: napari-transgunet.read
      title: Open a scan or its mask
      python_name: napari_transgunet.gui.reader:get_reader
    - id: napari-transgunet.write
      title: Save a mask on its scan's grid
      python_name: napari_transgunet.gui.writer:write_labels
    - id: napari-transgunet.sample
      title: Open the sample MR slice
      python_name: napari_transgunet.gui.samples:mr_slice
    - id: napari-transgunet.sample_ct
      title: Download and open the sample CT
      python_name: napari_transgunet.gui.samples:ct_volume
  menus:
    napari/layers/segment:
      - command: napari-transgunet.dock
  widgets:
    - command: napari-transgunet.dock
      display_name: TransGUNet
  readers:
    - command: napari-transgunet.read
      accepts_directories: true
      filename_patterns:
        ["*.dcm", "*.dicom", "*.ima", "*.nii", "*.nii.gz", "*.hdr", "*.hdr.gz", "*.img",
         "*.img.gz", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.tif", "*.tiff", "*.png", "*.jpg",
         "*.jpeg", "*.bmp",
         # DICOM with no extension, or named by a UID. "*" would claim other plugins' files.
         "*.[0-9]", "*[0-9][0-9]", "[!.]", "[!.][!.]", "[!.][!.][!.]", "[!.][!.][!.][!.]",
         "*[!.][!.][!.][!.][!.]"]
  writers:
    - command: napari-transgunet.write
      display_name: NIfTI
      layer_types: [labels]
      filename_extensions: [.nii.gz, .nii]
    - command: napari-transgunet.write
      display_name: Slicer segmentation
      layer_types: [labels]
      filename_extensions: [.seg.nrrd, .nrrd]
    - command: napari-transgunet.write
      display_name: PNG
      layer_types: [labels]
      filename_extensions: [.png]
    - command: napari-transgunet.write
      display_name: TIFF
      layer_types: [labels]
      filename_extensions: [.tif, .tiff]
    - command: napari-transgunet.write
      display_name: DICOM-SEG
      layer_types: [labels]
      filename_extensions: [.seg.dcm, .dcm]
    - command: napari-transgunet.write
      display_name: RTSTRUCT
      layer_types: [labels]
      filename_extensions: [.rtstruct.dcm]
  sample_data:
    - command: napari-transgunet.sample
      key: abdomen
      display_name: Abdomen (MR slice)
    - command: napari-transgunet.sample_ct
      key: abdomen-ct
      display_name: Abdomen (CT, a 2 MB download)
