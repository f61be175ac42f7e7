apiVersion: v2
name: shop
version: 1.0.0
description: Takes orders over HTTPS, keeps them in a file, and publishes them to RabbitMQ
