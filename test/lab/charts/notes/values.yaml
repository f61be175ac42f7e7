# Whatever is under this key ends up in the Secret, as JSON.
settings: { colour: blue }
replicas: 0
nodeSelector: {}
# The StorageClass for the StatefulSet's claim. Without one, there is no StatefulSet.
storageClass: ''
databases: 0
# These add a claim, a namespace, and a CRD among the templates.
claim: false
extraNamespace: ''
labelCrd: false
