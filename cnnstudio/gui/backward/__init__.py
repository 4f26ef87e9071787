"""The backward view: one sample's loss, its gradients, and the update that they lead to."""
