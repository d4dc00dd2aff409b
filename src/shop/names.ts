export const ID_PREFIX = 'order-';

export const sagaIdOf = (orderId: string) => ID_PREFIX + orderId;
export const orderIdOf = (sagaId: string) =>
  sagaId.startsWith(ID_PREFIX) ? sagaId.slice(ID_PREFIX.length) : sagaId;
