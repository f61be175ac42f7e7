host: shop.example.net
image: busybox:stable
# The Secret of the app's entry in `rabbitmq.apps`.
rabbitmqSecret: rabbitmq-orders
